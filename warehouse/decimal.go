package warehouse

import (
	"encoding/binary"
	"math/big"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/vintage-data/vintage/internal/fault"
)

// DecimalValue returns a decimal with the scale that d has. It refuses more than 38 digits.
func DecimalValue(d decimal.Decimal) (Value, error) {
	return decimalAt(d, min(max(0, -int(d.Exponent())), MaxDigits))
}

// decimalAt returns d at the given scale, if that loses no digit.
func decimalAt(d decimal.Decimal, scale int) (Value, error) {
	if scale < 0 || scale > MaxDigits {
		return Value{}, fault.Invalid("", "a decimal's scale is from 0 to %d, not %d", MaxDigits, scale)
	}
	unscaled := d.Coefficient()
	shift := int(d.Exponent()) + scale
	// An exponent can be huge, so it is bounded before any power of ten is computed.
	switch {
	case unscaled.Sign() == 0:
	case shift > MaxDigits:
		return Value{}, tooManyDigits(d, scale)
	case shift > 0:
		unscaled.Mul(unscaled, powerOfTen(shift))
	case shift < 0:
		var rest big.Int
		if -shift <= unscaled.BitLen() {
			unscaled.QuoRem(unscaled, powerOfTen(-shift), &rest)
		} else {
			rest.SetInt64(1)
		}
		if rest.Sign() != 0 {
			return Value{}, fault.Invalid("", "%s has more than %d digits after the point", shortDecimal(d), scale)
		}
	}
	v := Value{text: scaleMark(scale)}
	if unscaled.IsInt64() {
		v.lo = unscaled.Int64()
		v.hi = v.lo >> 63
		return v, nil
	}
	if unscaled.CmpAbs(powerOfTen(MaxDigits)) >= 0 {
		return Value{}, tooManyDigits(d, scale)
	}
	var bytes [16]byte
	unscaled.FillBytes(bytes[:])
	v.hi, v.lo = int64(binary.BigEndian.Uint64(bytes[:8])), int64(binary.BigEndian.Uint64(bytes[8:]))
	if unscaled.Sign() < 0 {
		v.hi, v.lo = ^v.hi, -v.lo
		if v.lo == 0 {
			v.hi++
		}
	}
	return v, nil
}

func tooManyDigits(d decimal.Decimal, scale int) error {
	t := Type{Decimal, scale}
	return fault.Invalid("", "%s does not fit %s, which has %d digits before the point", shortDecimal(d), t, MaxDigits-scale)
}

// shortDecimal shows d without writing out a huge exponent.
func shortDecimal(d decimal.Decimal) string {
	if exp := int(d.Exponent()); exp > 2*MaxDigits || exp < -2*MaxDigits {
		return fault.Quote(d.Coefficient().String() + "e" + strconv.Itoa(exp))
	}
	return fault.Quote(d.String())
}

func powerOfTen(n int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// Decimal returns the content of a decimal or an integer.
func (v Value) Decimal() decimal.Decimal {
	if v.kind() == Integer {
		return decimal.NewFromInt(v.lo)
	}
	v.expect(Decimal)
	if v.hi == v.lo>>63 {
		return decimal.New(v.lo, -int32(v.scale()))
	}
	return wideDecimal(v.hi, uint64(v.lo), v.scale())
}

// UnscaledValue returns the decimal whose digits are a 128-bit integer, as engines and Parquet keep
// it. It refuses more than 38 digits.
func UnscaledValue(hi int64, lo uint64, scale int) (Value, error) {
	if hi == int64(lo)>>63 && 0 <= scale && scale <= MaxDigits {
		return Value{text: scaleMark(scale), hi: hi, lo: int64(lo)}, nil
	}
	return decimalAt(wideDecimal(hi, lo, scale), scale)
}

func wideDecimal(hi int64, lo uint64, scale int) decimal.Decimal {
	unscaled := new(big.Int).Lsh(big.NewInt(hi), 64)
	return decimal.NewFromBigInt(unscaled.Add(unscaled, new(big.Int).SetUint64(lo)), -int32(scale))
}

// Unscaled returns the digits of a decimal, as the halves of a 128-bit integer.
func (v Value) Unscaled() (hi int64, lo uint64) {
	v.expect(Decimal)
	return v.hi, uint64(v.lo)
}

// parseSmallDecimal reads the common case, plain digits that fit 64 bits, without allocating.
func parseSmallDecimal(text string, scale int) (Value, bool) {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	if whole == "" || len(fraction) > scale || len(whole)+scale > 18 {
		return Value{}, false
	}
	var n int64
	for _, part := range [...]string{whole, fraction} {
		for _, c := range []byte(part) {
			if c < '0' || c > '9' {
				return Value{}, false
			}
			n = n*10 + int64(c-'0')
		}
	}
	for range scale - len(fraction) {
		n *= 10
	}
	if text[0] == '-' {
		n = -n
	}
	return Value{text: scaleMark(scale), hi: n >> 63, lo: n}, true
}
