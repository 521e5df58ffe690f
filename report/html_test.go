package report_test

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/report"
)

func startBrowser(t *testing.T) context.Context {
	var program string
	for _, name := range []string{"google-chrome", "chromium-browser", "chromium"} {
		if path, err := exec.LookPath(name); err == nil {
			program = path
			break
		}
	}
	if program == "" {
		testenv.Missing(t, "needs chromium on PATH")
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.Headless, chromedp.NoFirstRun, chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	}
	for _, flag := range []string{"disable-background-networking", "disable-component-update", "disable-sync", "disable-quic", "disable-dev-shm-usage"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, stopWaiting := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(stopWaiting)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return ctx
}

// tab is a report's page in the browser.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) open(r *report.Report) { b.openPage(write(b.t, r, report.HTML)) }

func (b tab) openPage(html string) {
	b.do(chromedp.Navigate("file://" + saved(b.t, "report.html", html)))
}

func (b tab) click(selector string) { b.do(chromedp.Click(chromedp.CSS(selector))) }

// wantShown compares the texts of the matching elements that a reader can see.
func (b tab) wantShown(selector string, want ...string) {
	b.t.Helper()
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](
		`[...document.querySelectorAll('`+selector+`')].filter(e => e.checkVisibility()).map(e => e.textContent)`))
	if err != nil || !slices.Equal(got, want) {
		b.t.Errorf("%s shows %q, %v; want %q", selector, got, err, want)
	}
}

func (b tab) wantTrue(expression string) {
	b.t.Helper()
	if holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](expression)); !holds {
		b.t.Errorf("false: %s (%v)", expression, err)
	}
}

func TestPageInABrowser(t *testing.T) {
	browser := startBrowser(t)

	t.Run("a cell opens its generation", func(t *testing.T) {
		b := tab{t, browser}
		b.open(sample())
		b.wantShown("#matrix th", "parse", "replay", "A", "B")
		b.wantShown("#matrix b", "fail", "fail", "skip", "fail")
		b.wantShown(".tokens")
		b.click("#matrix tr:nth-child(2) td:last-child a")
		b.wantShown(".tokens span", "<think>", "</think>", `\n\n`, "Hi")
		b.wantShown(`.failing[data-index="3"]`, "Hi")
		b.wantShown(".pair pre", `"<tool_call>"`, `"Hi"`)
		b.wantShown(".outline", "sequence\n  any_text")
		b.wantTrue(`atob(document.querySelector(':target a[download]').href.split(',')[1]) == '{"cases": {}}'`)
		b.click(".cell:target h2 a")
		b.wantShown(".tokens")
	})

	t.Run("a cause opens its smallest reproduction", func(t *testing.T) {
		b := tab{t, browser}
		b.open(sample())
		b.click("#causes tr:nth-child(2) a")
		b.wantShown("article:target .tokens span", "</think>", "Hi")
	})

	t.Run("the words that differ are marked", func(t *testing.T) {
		b, r := tab{t, browser}, result("parse", "M/x", "value-changed")
		r.Findings[0].Expected, r.Findings[0].Actual = `{"open": true}`, `{"open": false}`
		b.open(of(r))
		b.click("#matrix a")
		b.wantShown("mark", "true", "false")
	})

	t.Run("a long generation keeps its failing token, and fits a phone", func(t *testing.T) {
		b := tab{t, browser}
		b.do(chromedp.EmulateViewport(400, 800))
		b.open(of(rejected("M/"+strings.Repeat("x", 200), append(slices.Repeat([]string{"word"}, 50_000), strings.Repeat("y", 200))...)))
		b.click("#matrix a")
		b.wantShown(`.failing[data-index="50000"]`, strings.Repeat("y", 200))
		b.wantTrue(`document.querySelectorAll('.tokens span').length < 2000`)
		b.wantTrue(`document.documentElement.scrollWidth <= innerWidth`)
	})

	t.Run("model text stays text, and nothing is fetched", func(t *testing.T) {
		b := tab{t, browser}
		b.open(everywhere(markup))
		b.click("#causes a")
		b.wantShown(".failing", `</pre></span>"'><img src=x onerror=alert(1)><script>alert(1)</script>]]>&amp;\x1b[2J\x00\r\u009b\u202e\xff`)
		b.wantTrue(`document.querySelectorAll('script, img, link, [src], [onerror]').length == 0`)
		b.wantTrue(`[...document.links].every(a => /^(#|data:application\/json)/.test(a.getAttribute('href')))`)
		b.wantTrue(`performance.getEntriesByType('resource').length == 0`)
	})
}
