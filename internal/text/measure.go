package text

import (
	"math"
	"strconv"
)

// Measure formats a device's value in six digits, or more if its whole part needs them: "41.5", "1,234,567", "2.5e-07".
func Measure(x float64) string {
	if size := math.Abs(x); size >= 999_999.5 && size < 1e15 {
		return Count(int64(math.Round(x)))
	}
	return strconv.FormatFloat(x, 'g', 6, 64)
}
