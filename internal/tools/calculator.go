package tools

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"
)

func calculator() Tool {
	type arguments struct {
		Expression string `json:"expression" jsonschema:"numbers with + - * / % ^ and brackets, such as (0.1 + 0.2) * 2^10"`
	}
	return define("calculator", Reads, "Work out an arithmetic expression exactly.",
		func(_ context.Context, a arguments) (string, error) {
			const longest = 4000
			if len(a.Expression) > longest {
				return "", fmt.Errorf("the expression is over %d characters", longest)
			}
			c := calculation{tokens: token.FindAllString(strings.NewReplacer("**", "^", "×", "*", "÷", "/").Replace(a.Expression), -1)}
			value := c.sum()
			if len(c.tokens) > 0 {
				c.fail(fmt.Errorf("unexpected %q", c.tokens[0]))
			}
			if c.err != nil {
				return "", c.err
			}
			if digits, exact := value.FloatPrec(); exact {
				return value.FloatString(digits), nil
			}
			return fmt.Sprintf("%s (about %s)", value, value.FloatString(12)), nil
		})
}

var token = lazy.Regexp(`(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,4})?|\S`)

// mostBits keeps 9^9^9 from taking all memory.
const mostBits = 50_000

type calculation struct {
	tokens []string
	err    error
}

func (c *calculation) fail(err error) *big.Rat {
	c.tokens = nil
	if c.err == nil {
		c.err = err
	}
	return big.NewRat(1, 1)
}

func (c *calculation) take(operators ...string) (operator string) {
	if len(c.tokens) > 0 && slices.Contains(operators, c.tokens[0]) {
		operator, c.tokens = c.tokens[0], c.tokens[1:]
	}
	return operator
}

func (c *calculation) sum() *big.Rat { return c.series(c.product, "+", "-") }

func (c *calculation) product() *big.Rat { return c.series(c.signed, "*", "/", "%") }

func (c *calculation) series(operand func() *big.Rat, operators ...string) *big.Rat {
	value := operand()
	for operator := c.take(operators...); operator != ""; operator = c.take(operators...) {
		value = c.apply(value, operator, operand())
	}
	return value
}

// signed binds less tightly than a power, which groups from the right: -2^2 is -4, and 2^3^2 is 512.
func (c *calculation) signed() *big.Rat {
	if sign := c.take("-", "+"); sign != "" {
		return c.apply(new(big.Rat), sign, c.signed())
	}
	value := c.atom()
	if c.take("^") != "" {
		return c.apply(value, "^", c.signed())
	}
	return value
}

func (c *calculation) atom() *big.Rat {
	if c.take("(") != "" {
		if value := c.sum(); c.take(")") != "" {
			return value
		}
		return c.fail(errors.New("a bracket is not closed"))
	}
	if len(c.tokens) == 0 {
		return c.fail(errors.New("a number is missing at the end"))
	}
	value, isNumber := new(big.Rat).SetString(c.tokens[0])
	if !isNumber {
		return c.fail(fmt.Errorf("unexpected %q", c.tokens[0]))
	}
	c.tokens = c.tokens[1:]
	return value
}

func (c *calculation) apply(a *big.Rat, operator string, b *big.Rat) *big.Rat {
	bits := int64(a.Num().BitLen() + a.Denom().BitLen())
	switch {
	case bits > mostBits || operator == "^" && (b.Num().BitLen() > 20 || bits*max(b.Num().Int64(), -b.Num().Int64()) > mostBits):
		return c.fail(errors.New("the result is too large"))
	case (operator == "/" || operator == "%") && b.Sign() == 0, operator == "^" && a.Sign() == 0 && b.Sign() < 0:
		return c.fail(errors.New("division by zero"))
	case operator == "+":
		return a.Add(a, b)
	case operator == "-":
		return a.Sub(a, b)
	case operator == "*":
		return a.Mul(a, b)
	case operator == "/":
		return a.Quo(a, b)
	case operator == "%":
		quotient := new(big.Rat).Quo(a, b)
		return a.Sub(a, b.Mul(b, quotient.SetInt(new(big.Int).Div(quotient.Num(), quotient.Denom()))))
	case !b.IsInt():
		return c.fail(errors.New("only a whole power is exact"))
	case b.Sign() < 0:
		a.Inv(a)
	}
	power := new(big.Int).Abs(b.Num())
	return a.SetFrac(new(big.Int).Exp(a.Num(), power, nil), new(big.Int).Exp(a.Denom(), power, nil))
}
