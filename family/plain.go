package family

// A plain model writes neither reasoning nor calls: all of its output is content.
func init() { declare(Family{Name: "plain", Limits: Limits{NeverThinks: true}}) }
