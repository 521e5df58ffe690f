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

// Each output is what Jinja2 gives in transformers' environment, but that this forbids changing a list in place.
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
		{"indent", "{{ x|indent(2, first=true) }}|{{ x|indent('>', blank=true) }}|{{ ''|indent(first=true) }}|{{ x|indent }}", `"b\n\nc\r\nd\n"`,
			"  b\n\n  c\n  d\n|b\n>\n>c\n>d\n>|    |b\n\n    c\n    d\n"},
		{"markup", "{{ '&'|safe + x }} {{ x + x|safe + x }} {{ x|safe ~ x }} {{ x|e|e }} {{ (x|safe|trim) + x }} {{ x + x }} {{ 1 + 2.5 }} {{ [1] + [2] }}", `"<'\"/"`,
			`&&lt;&#39;&#34;/ &lt;&#39;&#34;/<'"/&lt;&#39;&#34;/ <'"/<'"/ &lt;&#39;&#34;/ <'"/&lt;&#39;&#34;/ <'"/<'"/ 3.5 [1, 2]`},
		{"rsplit", "{{ x.rsplit('.', 1) }} {{ x.rsplit(none, 1) }} {{ x.split(maxsplit=1) }} {{ x.split() }} {{ x.split('.') }} {{ x.rsplit(sep='.') }}", `" a.b  c.d\u001fe "`,
			"[' a.b  c', 'd\\x1fe '] [' a.b  c.d', 'e'] ['a.b', 'c.d\\x1fe '] ['a.b', 'c.d', 'e'] [' a', 'b  c', 'd\\x1fe '] [' a', 'b  c', 'd\\x1fe ']"},
		{"partition", "{{ x.partition(':') }} {{ x.rpartition(':') }} {{ x.rpartition('?') }} {% set a, _, b = x.partition('?') %}{{ a }}", `"a:b:c"`,
			"('a', ':', 'b:c') ('a:b', ':', 'c') ('', '', 'a:b:c') a:b:c"},
		{"affixes", "{{ x.removeprefix('ab') }} {{ x.removesuffix('b') }} {{ x.removeprefix('b') }}", `"abab"`,
			"ab aba abab"},
		{"index", "{{ x.index('b') }} {{ x.rindex('b') }} {{ x.find('b', 2) }} {{ x.rfind('b', 0, -1) }} {{ x.find('', 9) }} {{ [3, 4].index(4) }}", `"\u00e9b\u00e9b"`,
			"1 3 3 1 -1 1"},
		{"percent", "{{ '%s=%03d' % (x[0], 7) }} {{ '%s' % x }} {{ '%(k)s' % {'k': none} }} {{ '%.1f%%' % 2.25 }} {{ -7 % 3 }} {{ 'a%s' % 'b' }}", `["a", true]`,
			"a=007 ['a', True] None 2.2% 2 ab"},
		{"truncate", "{{ x|truncate(9) }}|{{ x|truncate(9, true) }}|{{ x|truncate(length=9, end='…', leeway=0) }}|{{ x|truncate(15) }}", `"foo bar baz quux"`,
			"foo...|foo ba...|foo bar…|foo bar baz quux"},
		{"padding", "{{ x.zfill(4) }}|{{ x.ljust(3, '.') }}|{{ x.rjust(3) }}|{{ x.center(5, '*') }}|{{ 'a'|center(4) }}|{{ 'a b_c, d'|wordcount }}", `"-7"`,
			"-007|-7.| -7|**-7*| a  |3"},
		{"Python's space", "{{ x.strip() }}|{{ x|trim }}|{{ x.splitlines() }}|{{ x.splitlines(true)|length }}|{{ x.lstrip('a\\x1c') }}", `"\u001ca\u2028b\r"`,
			"a\u2028b|a\u2028b|['', 'a', 'b']|3|\u2028b\r"},
		{"text of values", "{{ 'a' ~ x ~ missing ~ none }} {{ x|join(',') }} {{ x|trim }} {{ x|safe }} {{ [{'n': {'m': 1}}]|join(attribute='n.m') }}", `[1e-07, "it's", {"k": null}]`,
			`a[1e-07, "it's", {'k': None}]None 1e-07,it's,{'k': None} [1e-07, "it's", {'k': None}] [1e-07, "it's", {'k': None}] 1`},
		{"lists in place", "{% set n = namespace(ids=[]) %}{% set l = [] %}{% for i in x %}{% set _ = n.ids.append(i) %}{% set _ = l.extend([i, i]) %}{% endfor %}{{ n.ids.pop(0) }} {{ n.ids.pop() }} {{ n.ids }} {{ l[-1] }} {{ l|tojson }} {{ l + [0] }}", "[1, 2, 3]",
			"1 3 [2] 3 [1, 1, 2, 2, 3, 3] [1, 1, 2, 2, 3, 3, 0]"},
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
		{"list in itself", "{% set l = [] %}" + loop + "{% set _ = l.append(l.pop() if l else 0) %}{% set _ = l.append([l.pop()]) %}" + end, "levels deep", false},
		{"wide padding", "{{ ''.ljust(10 ** 12) }}", "too much data", true},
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

// Like gpt-oss's and Gemma's, this template looks at all other messages for each one.
func TestALongConversationIsNoEndlessLoop(t *testing.T) {
	const source = "{% for m in messages %}{% for other in messages %}{% if other.role == 'user' %}!{% endif %}{% endfor %}.{% endfor %}"
	got, err := render(source, `{"messages":[`+strings.Repeat(`{"role":"tool"},`, 1599)+`{"role":"tool"}]}`)
	if len(got) != 1600 || err != nil {
		t.Errorf("got %d bytes, %v", len(got), err)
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
