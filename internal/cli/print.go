package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/term"
)

// maxCellRunes is where a table cuts free text, such as a consumer's answer.
const maxCellRunes = 100

// printer writes for people. All that passes through its methods is escaped.
type printer struct{ to io.Writer }

func (p printer) line(text string) { fmt.Fprintln(p.to, asText(text)) }

// table aligns rows under a header, which may be empty. An empty cell shows as a dash.
func (p printer) table(header string, rows [][]string) {
	aligned := tabwriter.NewWriter(p.to, 0, 0, 2, ' ', 0)
	if header != "" {
		fmt.Fprintln(aligned, header)
	}
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(asText(cell), "-")
		}
		fmt.Fprintln(aligned, strings.Join(row, "\t"))
	}
	aligned.Flush()
}

// section is a table after a blank line, or nothing if there are no rows.
func (p printer) section(header string, rows [][]string) {
	if len(rows) > 0 {
		p.line("")
		p.table(header, rows)
	}
}

// fields prints names and values, which alternate, without those whose value is empty.
func (p printer) fields(pairs ...string) {
	var rows [][]string
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			rows = append(rows, []string{pairs[i], pairs[i+1]})
		}
	}
	p.table("", rows)
}

func rowsOf[T any](items []T, row func(T) []string) [][]string {
	rows := make([][]string, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return rows
}

// asText spells out what a terminal would obey or hide: control characters, marks of direction, and bytes that are not UTF-8.
func asText(text string) string {
	var shown strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			shown.WriteString(text[:size])
		} else {
			shown.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return shown.String()
}

func encodeJSON[T any](value T, indent string) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(value)
	return encoded.Bytes(), err
}

func printJSON[T any](p printer, value T, indent string) error {
	encoded, err := encodeJSON(value, indent)
	if err != nil {
		return err
	}
	return p.document(encoded, func(r rune) (escaped string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	})
}

// document prints JSON or YAML. Both allow characters between double quotes that a terminal obeys, and those go through escape.
func (p printer) document(encoded []byte, escape func(rune) string) error {
	var shown bytes.Buffer
	for _, r := range string(encoded) {
		if r == '\n' || unicode.IsGraphic(r) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(escape(r))
		}
	}
	_, err := shown.WriteTo(p.to)
	return err
}

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func number[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

// numberIfAny is empty for 0.
func numberIfAny[N int | int64](n N) string {
	if n == 0 {
		return ""
	}
	return number(n)
}

// counted is a number with its noun.
func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return number(n) + " " + many
}

// moment shows a time in the form that --since and --until take.
func moment(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.RFC3339)
}

// explained puts a reason, if there is one, in brackets after what it explains.
func explained[What, Why ~string](what What, why Why) string {
	if why == "" || string(why) == string(what) {
		return string(what)
	}
	return string(what) + " (" + string(why) + ")"
}

func shortened(text string) string {
	text = strings.TrimSpace(text)
	if runes := []rune(text); len(runes) > maxCellRunes {
		return string(runes[:maxCellRunes]) + "…"
	}
	return text
}

// withLabel adds a consumer's label, if it has one, to its ID or URL.
func withLabel(text, label string) string {
	if label == "" {
		return text
	}
	return text + " (" + label + ")"
}
