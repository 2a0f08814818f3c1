package naming

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// atLeast reports whether some are at least a percentage of all.
func atLeast(some, all, percent int) bool { return 100*some >= percent*all }
