package lineage

import (
	"slices"
	"strings"
)

// strictFunctions return NULL only for a NULL argument, so a null check on their result reveals no value.
var strictFunctions = []string{
	"lower", "upper", "lcase", "ucase", "trim", "ltrim", "rtrim", "lpad", "rpad", "replace", "strip_accents",
	"left", "right", "substr", "substring", "length", "concat", "||", "md5", "sha256", "hash",
	"+", "-", "*", "abs", "round", "floor", "ceil", "year", "month", "day", "date_trunc", "strptime", "strftime",
	"row", "struct_pack",
}

// integerTypes lists the signed types from narrow to wide.
var integerTypes = []string{"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"}

func (t *tracer) expressions(nodes []node, row []*value) []*value {
	values := make([]*value, len(nodes))
	for i, n := range nodes {
		values[i] = t.expression(n, row)
	}
	return values
}

// expression evaluates one expression over a row of values.
func (t *tracer) expression(n node, row []*value) *value {
	switch class := n.text("expression_class"); class {
	case "BOUND_REF":
		return refuseVirtual(at(row, n.number("index")))
	case "BOUND_COLUMN_REF":
		binding := n.child("binding")
		return refuseVirtual(at(t.bindings[binding.number("table_index")], binding.number("column_index")))
	case "BOUND_CONSTANT":
		return &value{}
	case "BOUND_CASE":
		return t.caseExpression(n, row)
	case "BOUND_FUNCTION", "BOUND_OPERATOR", "BOUND_CONJUNCTION", "BOUND_UNNEST", "BOUND_LAMBDA":
		if key := t.hashKey(n, row); key != nil {
			return key
		}
		return call(n, t.operands(n, row))
	default:
		refuseUnknown("the expression " + class)
		return nil
	}
}

// refuseVirtual returns v, and refuses the query if v is a virtual column.
func refuseVirtual(v *value) *value {
	if v.virtual {
		refuse("the query reads a virtual column such as rowid, which tells a row's position; use a key column instead")
	}
	return v
}

// operands evaluates every expression anywhere in n's fields, except for the fields that skip names.
func (t *tracer) operands(n node, row []*value, skip ...string) []*value {
	var values []*value
	var search func(field any)
	search = func(field any) {
		switch field := field.(type) {
		case []any:
			for _, item := range field {
				search(item)
			}
		case map[string]any:
			if _, ok := field["expression_class"]; ok {
				values = append(values, t.expression(field, row))
				return
			}
			for _, item := range field {
				search(item)
			}
		}
	}
	for key, field := range n {
		// A lambda's body refers to its parameters; the columns that it captures are arguments of the call.
		if key != "lambda_expr" && key != "function_data" && !slices.Contains(skip, key) {
			search(field)
		}
	}
	return values
}

// combine returns a value that all the given ones flow into.
func combine(values ...*value) *value {
	result := &value{}
	for _, v := range values {
		result.cells = result.cells.with(v.cells)
		result.conditions = result.conditions.with(v.conditions)
		result.keyCells = result.keyCells.with(v.keyCells)
		result.own = result.own.with(v.own)
		result.tellingNulls = result.tellingNulls || v.tellingNulls
	}
	return result
}

// oneOf returns a value that is always one of the given ones.
func oneOf(values ...*value) *value {
	result := combine(values...)
	for _, v := range values {
		if len(v.copies) == 0 {
			result.copies = nil
			break
		}
		result.copies = result.copies.with(v.copies)
	}
	return result
}

// call returns the value of a function or operator.
func call(n node, arguments []*value) *value {
	result := combine(arguments...)
	switch kind := n.text("type"); {
	case kind == "OPERATOR_COALESCE", kind == "OPERATOR_CAST" && widensInteger(n):
		return oneOf(arguments...)
	case kind == "OPERATOR_CAST":
		result.tellingNulls = result.tellingNulls || n.child("function_data").flag("try_cast")
	case !slices.Contains(strictFunctions, n.function()):
		result.tellingNulls = true
	}
	return result
}

func widensInteger(cast node) bool {
	from := slices.Index(integerTypes, at(cast.nodes("children"), 0).child("return_type").text("id"))
	return from >= 0 && slices.Index(integerTypes, cast.child("return_type").text("id")) >= from
}

func (t *tracer) caseExpression(n node, row []*value) *value {
	result := combine(t.operands(n, row, "case_checks")...)
	for _, check := range n.nodes("case_checks") {
		when := t.expression(check.child("when_expr"), row)
		result = combine(result, when, t.expression(check.child("then_expr"), row))
		result.conditions = result.conditions.with(when.cells)
	}
	result.tellingNulls = true
	return result
}

func isNullCheck(n node) bool {
	return strings.HasPrefix(n.text("type"), "OPERATOR_IS_") && strings.HasSuffix(n.text("type"), "_NULL")
}
