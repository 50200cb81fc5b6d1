package main

func Example() {
	main()
	// Output:
	// Cost is wages:
	//   board_report [340]
	//   depot_dashboard [300 400]
	// Cost is wages and fuel:
	//   board_report [500]
	//   depot_dashboard [400 650]
	// A change that would break a consumer is refused:
	//   the change would break what reads it: the consumer board_report uses the removed column cents of network_cost_per_delivery. Change those first, or force it
}
