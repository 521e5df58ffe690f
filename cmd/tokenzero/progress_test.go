package main

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressBarKeepsUpOnOneLineAndClearsIt(t *testing.T) {
	const total = 5000
	var out strings.Builder
	bar := progressBar{w: &out}
	for done := 1; done <= total; done++ {
		bar.update(done, total)
		_, shown, _ := strings.Cut(out.String()[strings.LastIndex(out.String(), "\r"):], "] ")
		var count int
		if _, err := fmt.Sscanf(shown, "%d of 5000", &count); err != nil || count > done || done-count > total/20 {
			t.Fatalf("after %d it shows %q", done, shown)
		}
	}
	if drawings := strings.Count(out.String(), "\r"); drawings > total/10 {
		t.Errorf("%d drawings would slow a terminal down", drawings)
	}
	if !strings.HasSuffix(out.String(), "=] 5000 of 5000") {
		t.Error("it does not end full")
	}
	bar.clear()
	if strings.Contains(out.String(), "\n") || !strings.HasSuffix(out.String(), "\r\x1b[K") {
		t.Error("it leaves something on the screen")
	}
}

func TestProgressLinesComeAlsoWhileNoCaseEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		lines := newProgressLines(&out, 5*time.Second)
		lines.update(3, 8)
		time.Sleep(11 * time.Second)
		lines.clear()
		if want := "progress: 3 of 8, after 5s\nprogress: 3 of 8, after 10s\n"; out.String() != want {
			t.Errorf("got %q", out.String())
		}
	})
}
