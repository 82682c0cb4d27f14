package project

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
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
		switch value = reflect.Indirect(value); {
		case !field.IsExported() || !value.IsValid() || value.IsZero() && (prefix != "" || value.Kind() == reflect.Struct || value.Kind() == reflect.Map):
		case key == "runners":
			for _, name := range slices.Sorted(maps.Keys(c.Runners)) {
				values = append(values, c.valuesIn(reflect.ValueOf(c.Runners[name]), key+"."+name+".", c.origins[key+"."+name])...)
			}
		case value.Kind() == reflect.Struct:
			values = append(values, c.valuesIn(value, key+".", from)...)
		case value.IsZero():
			values = append(values, Value{key, "not set", "the default"})
		default:
			values = append(values, Value{key, shown(keyOf(field), value.Interface()), cmp.Or(from, c.origins[settings.Type().Name()+"."+keyOf(field)], "the default")})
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
		return "at " + hostOf(value.(string))
	}
	return fmt.Sprint(value)
}
