package plans

import (
	"strconv"

	"github.com/detoks/detoks/lazy"
)

// ExecPlan is a design document whose Progress section lists the work.
const ExecPlan Format = "ExecPlan"

var (
	progressSection = lazy.Regexp(`(?i)^\W*progress\W*$`)
	execPlanSection = lazy.Regexp(`(?i)^\W*(?:plan of work|concrete steps)\b`)
	execPlanRecords = lazy.Regexp(`(?i)^\W*(?:surprises|decision log|outcomes|artifacts)\b`)
)

func readExecPlan(d *document) bool {
	if d.sectionsNamed(execPlanSection) == nil {
		return false
	}
	for _, section := range d.sectionsNamed(progressSection) {
		for _, lines := range listIn(section, hasBox) {
			d.addBox(strconv.Itoa(len(d.items)+1), lines)
		}
	}
	if len(d.items) == 0 {
		return false
	}
	d.finish(execPlanRecords, func() { d.orderByContent("task") })
	return true
}
