package jinja_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/cgo/internal/rust"
	"github.com/tokenzero/tokenzero/cgo/jinja"
)

func Example() {
	template, err := jinja.Compile("{{ tool | tojson }}")
	if err != nil {
		panic(err)
	}
	defer template.Close()
	fmt.Println(template.Render([]byte(`{"tool":{"z":1.0,"a":"<é>"}}`), time.Now()))
	// Output: {"z": 1.0, "a": "<é>"} <nil>
}

func render(source, variables string) (string, error) {
	template, err := jinja.Compile(source)
	if err != nil {
		return "", err
	}
	defer template.Close()
	return template.Render([]byte(variables), time.Date(2031, 3, 9, 23, 30, 0, 0, time.FixedZone("", -7200)))
}

// Each output is what Jinja2 gives in transformers' environment.
func TestRendersAsPython(t *testing.T) {
	for _, c := range []struct{ name, source, x, want string }{
		{"floats", "{{ x|tojson }} {{ x }} {{ x[0] }} {{ x[1]|string }}", "[1e-7,1e16,2.50,1.0,-0.0,0.0001,1e15]",
			strings.Repeat("[1e-07, 1e+16, 2.5, 1.0, -0.0, 0.0001, 1000000000000000.0] ", 2) + "1e-07 1e+16"},
		{"big integers", "{{ x|tojson }}", "[18446744073709551617,1" + strings.Repeat("0", 50) + "]",
			"[18446744073709551617, 1" + strings.Repeat("0", 50) + "]"},
		{"overflow", "{{ x|tojson }} {{ x }}", "1e999", "Infinity inf"},
		{"repr", "{{ x }}", `{"a":[true,null,"it's","\"'\n\u00a0é\u0301"]}`, `{'a': [True, None, "it's", '"\'\n\xa0é` + "\u0301']}"},
		{"NUL", "a\x00{{ x }}{{ x|tojson }}", `"b\u0000c"`, "a\x00b\x00c\"b\\u0000c\""},
		{"indent", "{{ x|tojson(indent=1) }}", `{"b":[1],"a":{}}`, "{\n \"b\": [\n  1\n ],\n \"a\": {}\n}"},
		{"options", "{{ x|tojson(separators=(',', ':'), sort_keys=true, ensure_ascii=true) }}", `{"b":"🦭","a":1}`, `{"a":1,"b":"\ud83e\uddad"}`},
		{"a key named items", "{% for k, v in x.items() %}{{ k }}={{ v }};{% endfor %}", `{"z":1,"items":2}`, "z=1;items=2;"},
		{"tests", "{{ x is iterable }} {{ 'a' is sequence }} {{ {} is sequence }} {{ 1 is sequence }}", "null", "False True True False"},
		{"blocks trim", "  {% if x %}\r\n a\r\n  {% endif %}\r\nb\n", "1", " a\nb"},
		{"generation", "{%- generation -%} {{ x }} {%- endgeneration %}{{ '{% generation %}' }}", "1", "1{% generation %}"},
		{"namespace", "{% set n = namespace(a=[]) %}{% for i in x %}{% set n.a = n.a + [i] if i else n.a -%}{% endfor %}{{ n.a }}", "[1,0,2]", "[1, 2]"},
		{"break", "{% for i in x %}{{ i }}{% break %}{% endfor %}", "[1,2]", "1"},
		{"local time", "{{ strftime_now('%d %b %Y %H') }}", "0", "09 Mar 2031 23"},
		{"nothing", "", "0", ""},
	} {
		got, err := render(c.source, `{"x":`+c.x+`}`)
		if got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestBadTemplatesAreErrors(t *testing.T) {
	const loop = "{% for i in range(99999) %}{% for j in range(99999) %}"
	const end = "{% endfor %}{% endfor %}"
	for _, c := range []struct {
		name, source, want string
		limit              bool
	}{
		{"syntax", "\n{% if %}", "line 2: syntax error", false},
		{"raise_exception", "{% macro m() %}\n{{ raise_exception('no\\nway') }}{% endmacro %}{{ m() }}", "line 2: no way", false},
		{"include", "{% include 'jinja.go' %}", "not found", false},
		{"endless loop", loop + end, "too many steps", true},
		{"doubling", "{% set n = namespace(s='ab') %}" + loop + "{% set n.s = n.s + n.s %}" + end, "too much data", true},
		{"large output", "{% for i in range(70) %}{{ 'x' * 1048576 }}{% endfor %}", "larger than 64 MiB", true},
		{"endless macro", "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "recursion", false},
		{"deep value", "{% set n = namespace(a=0) %}" + loop + "{% set n.a = [[n.a]] %}" + end, "levels deep", false},
		{"cycle", "{% set n = namespace() %}" + loop + "{% set n.a = n %}{% set s = n ~ '' %}" + end, "levels deep", false},
		{"deep value by hand", "{% set a = 0 %}" + strings.Repeat("{% set a = "+strings.Repeat("[", 50)+"a"+strings.Repeat("]", 50)+" %}", 900) +
			"{{ (a ~ '')|length }}{{ a }}", "levels deep", false},
		{"deep syntax", "{{ " + strings.Repeat("(", 3000) + " }}", "recursion", false},
		{"long chain", "{{ x" + strings.Repeat("+x", 49000) + " }}", "line 1: a tag has more than 4000 tokens", false},
		{"many tokens", strings.Repeat("{{ x }}", 40000), "more than 100000 tokens", false},
		{"large source", strings.Repeat("x", 2<<20), "larger than 1 MiB", false},
		{"not UTF-8", "\xff", "utf-8", false},
	} {
		_, err := render(c.source, "{}")
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, jinja.ErrLimit) != c.limit {
			t.Errorf("%s: got %.200v; want %q, limit %t", c.name, err, c.want, c.limit)
		}
	}
	if _, err := render("", `{"x":`+strings.Repeat("[", 20000)+strings.Repeat("]", 20000)+"}"); err == nil {
		t.Error("variables 20,000 levels deep were taken")
	}
}

func TestCloseDuringUseLeaksNothing(t *testing.T) {
	before := rust.Live()
	template, err := jinja.Compile("{{ x }}")
	if err != nil || rust.Live() != before+1 {
		t.Fatalf("Compile: %v, with %d new handles", err, rust.Live()-before)
	}
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() {
			if i%10 == 9 {
				template.Close()
			} else if got, err := template.Render(fmt.Appendf(nil, `{"x":%d}`, i), time.Now()); err == nil && got != fmt.Sprint(i) {
				t.Errorf("render %d gave %q", i, got)
			}
		})
	}
	wg.Wait()
	if _, err := template.Render([]byte("{}"), time.Now()); err == nil {
		t.Error("Render worked after Close")
	}
	if _, err := jinja.Compile("{%"); err == nil || rust.Live() != before {
		t.Errorf("after a failed Compile (%v), %d handles are left", err, rust.Live()-before)
	}
}
