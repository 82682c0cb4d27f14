package plans

// IsDocument tells text that describes one piece of work from a request, each of whose sentences asks for something.
// tasks is how many the request compiler makes of it.
func IsDocument(text string, tasks int) bool {
	const (
		longestWithHeadings = 1000
		longestWithout      = 2000
		fewTasks            = 3
	)
	lines, _ := scanLines(text)
	var headings, size, written, listed int
	for _, l := range lines {
		switch {
		case l.level > 0:
			headings++
		case !l.hidden && l.text != "" && !isFenceMark(l.text):
			size, written = size+len(l.text), written+1
			if bullet.MatchString(l.text) || len(l.text) < 200 && isCommand(l.text) {
				listed++
			}
		}
	}
	isList := headings < 2 && 5*listed >= 4*written
	switch {
	case headings > 2:
		return true
	case isList:
		return false
	case headings > 0:
		return size > longestWithHeadings
	}
	// A request in a few steps may come with a long log.
	return size > longestWithout && (tasks == 1 || tasks > fewTasks)
}
