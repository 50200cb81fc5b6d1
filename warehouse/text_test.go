package warehouse

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
)

func TestValuesAreWrittenAsTheLibrariesWould(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 3000 {
		micros := (firstSecond+random.Int64N(endSecond-firstSecond))*1e6 + random.Int64N(1000)*[]int64{0, 1, 1000}[random.IntN(3)]
		at := time.UnixMicro(micros).UTC()
		stamp, err := TimestampValue(at)
		require.NoError(t, err)
		day, err := DateValue(at.Truncate(24 * time.Hour))
		require.NoError(t, err)

		hi, lo, scale := int64(random.Uint64())>>(2+random.IntN(90)), random.Uint64(), random.IntN(MaxDigits+1)
		if hi == 0 || hi == -1 {
			lo = lo>>random.IntN(64) ^ uint64(hi)
		}
		digits := new(big.Int).Add(new(big.Int).Lsh(big.NewInt(hi), 64), new(big.Int).SetUint64(lo))
		number, err := UnscaledValue(hi, lo, scale)
		require.NoError(t, err)
		gotHi, gotLo := number.Unscaled()
		require.True(t, gotHi == hi && gotLo == lo)

		long := strings.Repeat("abc", random.IntN(400))
		for want, v := range map[string]Value{
			at.Format(time.RFC3339Nano): stamp, at.Format(time.DateOnly): day, decimal.NewFromBigInt(digits, -int32(scale)).StringFixed(int32(scale)): number,
			long: StringValue(long), strings.Repeat("YWJj", len(long)/3): BytesValue([]byte(long)),
		} {
			require.Equal(t, want, v.String())
			require.Equal(t, fmt.Sprintf("%d:%s", len(want), want), string(appendDigestRow(nil, Row{v})))
		}
	}
	_, err := UnscaledValue(1<<63-1, 0, 2)
	require.ErrorContains(t, err, "does not fit decimal(38,2)")
}

func TestAPlainTimeReadsAsPackageTimeReadsIt(t *testing.T) {
	random, plain := rand.New(rand.NewPCG(5, 5)), 0
	for range 20_000 {
		text := []byte([]string{"2024-02-28", "2023-02-28 23:59:59", "2026-10-30T10:10:10.25Z", "0001-01-01T00:00:00.000001"}[random.IntN(4)])
		const damage = "00112233456789-:. TZ"
		for range random.IntN(3) {
			text[random.IntN(len(text))] = damage[random.IntN(len(damage))]
		}
		got, ok := parsePlainTime(string(text))
		if !ok {
			continue
		}
		normal := strings.Replace(strings.TrimSuffix(string(text), "Z"), "T", " ", 1)
		want, err := time.Parse(time.DateTime[:min(len(normal), len(time.DateTime))], normal)
		require.NoError(t, err)
		require.Equal(t, want, got, string(text))
		plain++
	}
	require.Greater(t, plain, 5000)
}
