package main

func Example() {
	main()
	// Output:
	// now [57.60]
	// march [121.60]
}
