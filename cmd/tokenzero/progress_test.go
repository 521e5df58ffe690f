package main

import (
	"strings"
	"testing"
)

func TestProgressBarRedrawsOncePerHundredthAndClearsItsLine(t *testing.T) {
	var out strings.Builder
	bar := progressBar{w: &out}
	for done := 1; done <= 5000; done++ {
		bar.update(done, 5000)
	}
	bar.clear()
	drawings := strings.Split(out.String(), "\r")[1:]
	if len(drawings) != 102 {
		t.Fatalf("got %d drawings, want 0 to 100 and the clearing", len(drawings))
	}
	if got, want := drawings[50], "[===============               ] 2500 of 5000"; got != want {
		t.Errorf("halfway it shows %q, want %q", got, want)
	}
	if got := drawings[101]; got != "\x1b[K" {
		t.Errorf("it ends with %q", got)
	}
}
