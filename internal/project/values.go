package project

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/runner"
)

// Value is one setting in force, and the place that it comes from.
type Value struct{ Key, Text, From string }

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return key
}

// Values lists every top-level setting, and all that is set under the others.
func (c Config) Values() []Value { return c.valuesIn(reflect.ValueOf(c), "", "") }

func (c Config) valuesIn(settings reflect.Value, prefix, from string) (values []Value) {
	for field, value := range settings.Fields() {
		key := prefix + keyOf(field)
		value = reflect.Indirect(value)
		if !field.IsExported() || !value.IsValid() {
			continue
		}
		isGroup := value.Kind() == reflect.Struct || value.Kind() == reflect.Map
		switch {
		case value.IsZero() && (prefix != "" || isGroup):
		case key == "runners":
			for _, name := range slices.Sorted(maps.Keys(c.Runners)) {
				values = append(values, c.valuesIn(reflect.ValueOf(c.Runners[name]), key+"."+name+".", c.origins[key+"."+name])...)
			}
		case value.Kind() == reflect.Struct:
			values = append(values, c.valuesIn(value, key+".", from)...)
		case value.IsZero():
			values = append(values, Value{key, "not set", "the default"})
		default:
			values = append(values, Value{key, shown(keyOf(field), value.Interface()), cmp.Or(from, c.origins[key], "the default")})
		}
	}
	return values
}

// shown leaves out what may be a secret, since people paste a checkup into bug reports.
func shown(key string, value any) string {
	switch key {
	case "headers":
		return strings.Join(slices.Sorted(maps.Keys(value.(map[string]string))), ", ")
	case "url", "base_url":
		return "at " + runner.HostOf(value.(string))
	}
	return fmt.Sprint(value)
}
