desc: xtree.produce_report
cmd: ./sample 1500
time_unit: ms
#-----------
snapshot=0
#-----------
time=354
mem_heap_B=150000
mem_heap_extra_B=0
mem_stacks_B=0
heap_tree=detailed
n1: 150000 curB : currently allocated Bytes
 n1: 150000 0x1091B3: fill (/tmp/example/sample.c:8)
  n0: 150000 0x1091FE: main (/tmp/example/sample.c:12)
#-----------
snapshot=1
#-----------
time=354
mem_heap_B=1500
mem_heap_extra_B=0
mem_stacks_B=0
heap_tree=detailed
n1: 1500 curBk : currently allocated Blocks
 n1: 1500 0x1091B3: fill (/tmp/example/sample.c:8)
  n0: 1500 0x1091FE: main (/tmp/example/sample.c:12)
