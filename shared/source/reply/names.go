package reply

import "ferry/shared/base/lazy"

const totalNames = `total(count|elements|records|results|items|rows|entries|hits)?|@?odata\.?count|numfound`

// Names that mean the same in nearly every API, in lower case and without underscores.
var (
	// ListName matches those of a list of records.
	ListName = lazy.Regexp(`^(data|items?|results?|records?|rows?|list|content|values?|entries|entry|elements|nodes|edges|hits|docs|objects|resources|features|embedded|hydramember)$`)
	// MoreName matches those of a flag that is true while records remain.
	MoreName = lazy.Regexp(`^((has|is)?(more|next)(pages?|results|items|data|records)?|moreresultsavailable|(is)?truncated|exceededtransferlimit)$`)

	totalName    = lazy.Regexp(`^(` + totalNames + `)$`)
	estimateName = lazy.Regexp(`^((estimated|approximate|approx)(total|count)\w*|total(estimate|estimated))$`)
	cappedName   = lazy.Regexp(`^((total|count|results?)?(is)?(capped|limitreached)|(total|count)(is)?(limited|truncated|estimated?|approximate))$`)
	exactName    = lazy.Regexp(`^(exhaustivenbhits|(total|count|numfound)(is)?exact)$`)
	pagingName   = lazy.Regexp(`^(meta|metadata|page|paging|pagination|pageinfo|links)$`)
)

// Names that often mean these things. A run does not act on them, but ferry init tries them out.
var (
	// PossibleTotalName matches those of a count of all records, or of those on the page.
	PossibleTotalName = lazy.Regexp(`^(` + totalNames + `|\w*total(count|elements|records?|results?|items|rows?|entries|size|num|number|hits|value)?|` +
		`(record|item|row|results?|all)?count|num(results|berofrecords|bermatched)|nbhits|records(filtered)?|items)$`)
	// PagesName matches those of a count of pages.
	PagesName = lazy.Regexp(`^((total|num|nb)pages?(count)?|pages|pages?(count|total)|lastpage)$`)
	// IsLastName matches those of a flag that is true on the last page.
	IsLastName = lazy.Regexp(`^((is)?last(page)?|done|isend|endofstream)$`)
	// PossibleNextName matches those of a link or a cursor, which may also lead back.
	PossibleNextName = lazy.Regexp(`next|cursor|continu|(page|paging|pagination)token|after$|marker$|bookmark|scrollid|offset$`)
)

// IsStatusName reports whether a field of this name says how a request went.
func IsStatusName(name string) bool {
	return isStatus(name) || errorName.has(name) || messageName().MatchString(name) || name == "requestid" || name == "timestamp"
}
