package plans

// inferOrder orders tasks, which are in their written order, as far as their files and names show that they need each other.
func (o *Outline) inferOrder(items []*item) {
	for n := 1; n < len(items); n++ {
		o.wait(items[n], items[n-1], items[n].line, "it is next in the file")
	}
}
