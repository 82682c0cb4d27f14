package executor

import (
	"encoding/json"
	"strings"
)

// CutObject takes the JSON object off the end of an agent's answer. Models often put it in a
// code fence, or spread it over several lines. object is nil if the answer ends in none.
func CutObject(answer string) (before string, object map[string]any) {
	const mostTried = 1000
	body := strings.TrimRight(answer, "` \r\n")
	data, start := []byte(body), len(body)
	for range mostTried {
		start = strings.LastIndexByte(body[:start], '{')
		if start < 0 || !strings.HasSuffix(body, "}") {
			break
		}
		if !json.Valid(data[start:]) {
			continue
		}
		// Numbers stay as they are written: a float would change a long id, or the version 1.10.
		decoder := json.NewDecoder(strings.NewReader(body[start:]))
		decoder.UseNumber()
		if decoder.Decode(&object) != nil {
			continue
		}
		before = strings.TrimSpace(body[:start])
		if isFenced := strings.Contains(answer[len(body):], "`"); isFenced {
			before = strings.TrimRight(strings.TrimSuffix(before, "json"), "`")
		}
		return strings.TrimSpace(before), object
	}
	return answer, nil
}
