// Spends equal time in four functions whose names look like a C compiler's clones, and then makes
// garbage for the collector.
package main

import "fmt"

const steps = 30000000

func mix(x, shift int) int {
	for i := 0; i < steps; i++ {
		x = x*6364136223846793005 + x>>shift + i
	}
	return x
}

type part struct{}

//go:noinline
func coldStart() int { return mix(1, 7) }

//go:noinline
func coldPath() int { return mix(2, 9) }

//go:noinline
func (part) Hash() int { return mix(3, 5) }

//go:noinline
func warm() int { return mix(4, 3) }

type tree struct{ left, right *tree }

func grow(depth int) *tree {
	if depth == 0 {
		return &tree{}
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

func main() {
	fmt.Println(coldStart(), coldPath(), part{}.Hash(), warm(), grow(19) != nil)
}
