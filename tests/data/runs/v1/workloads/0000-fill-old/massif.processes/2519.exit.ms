desc: xtree.produce_report
cmd: ./sample 1000
time_unit: ms
#-----------
snapshot=0
#-----------
time=340
mem_heap_B=100000
mem_heap_extra_B=0
mem_stacks_B=0
heap_tree=detailed
n1: 100000 curB : currently allocated Bytes
 n1: 100000 0x1091B3: fill (/tmp/example/sample.c:8)
  n0: 100000 0x1091FE: main (/tmp/example/sample.c:12)
#-----------
snapshot=1
#-----------
time=340
mem_heap_B=1000
mem_heap_extra_B=0
mem_stacks_B=0
heap_tree=detailed
n1: 1000 curBk : currently allocated Blocks
 n1: 1000 0x1091B3: fill (/tmp/example/sample.c:8)
  n0: 1000 0x1091FE: main (/tmp/example/sample.c:12)
