// Package units reads and writes durations and sizes, and writes counts, as people do.
package units

import (
	"math/big"
	"regexp"
	"strings"
	"unicode"
)

// maxLength keeps the arithmetic small, whatever the input.
const maxLength = 100

var (
	// term is a number and its unit, such as "1.5 h".
	term         = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+) ?(\pL*) ?`)
	decimalComma = regexp.MustCompile(`\d,\d`)
)

// tidy drops invisible marks, and makes every run of spaces a single plain one.
func tidy(text string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, text)
	return strings.Join(strings.Fields(visible), " ")
}

// scale multiplies a number that term matched. It is exact, but for rounding up
// so that a small amount never becomes zero, which often means "none".
func scale(number string, unit int64) *big.Int {
	whole, fraction, _ := strings.Cut(number, ".")
	product, _ := new(big.Int).SetString(whole+fraction, 10)
	product.Mul(product, big.NewInt(unit))
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(len(fraction))), nil)
	product.Add(product, divisor).Sub(product, big.NewInt(1))
	return product.Quo(product, divisor)
}

func isZero(text string) bool { return strings.Contains(text, "0") && strings.Trim(text, "0.") == "" }
