package openapi

import (
	"cmp"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
)

// Pick is a collection that is to be loaded.
type Pick struct {
	*Collection
	Parent *Pick         // Nil if the path has no parameter, or if nothing lists its owners.
	Others []*Collection // Those that the user may have meant instead.
}

// Everything picks all collections.
const Everything = "all"

// Pick returns the collections with these names or paths, and those that they hang from, each after its parent.
func (api *API) Pick(wanted []string) ([]*Pick, error) {
	var chosen []*Pick
	for _, word := range wanted {
		matches := api.matching(strings.TrimSpace(word), wanted)
		switch {
		case word == Everything:
			for _, c := range api.Collections {
				chosen = append(chosen, &Pick{Collection: c})
			}
		case len(matches) == 0:
			return nil, fault.Invalidf("the document has no list %q: leave out --pick to see those that it has", word)
		default:
			chosen = append(chosen, &Pick{Collection: matches[0], Others: matches[1:]})
		}
	}
	var ordered []*Pick
	var add func(c *Collection, below []*Collection) *Pick
	add = func(c *Collection, below []*Collection) *Pick {
		if pick := find(ordered, c); pick != nil {
			return pick
		}
		pick := cmp.Or(find(chosen, c), &Pick{Collection: c})
		below = append(below, c)
		parents := slices.DeleteFunc(slices.Clone(c.Parents), func(p *Collection) bool { return slices.Contains(below, p) })
		if len(parents) > 0 {
			i := slices.IndexFunc(parents, func(p *Collection) bool { return find(chosen, p) != nil })
			pick.Parent = add(parents[max(i, 0)], below)
		}
		ordered = append(ordered, pick)
		return pick
	}
	for _, pick := range chosen {
		add(pick.Collection, nil)
	}
	return ordered, nil
}

func find(picks []*Pick, c *Collection) *Pick {
	return collect.Find(picks, func(p *Pick) bool { return p.Collection == c })
}

// matching returns the collections with a path or a name, the likeliest first.
func (api *API) matching(word string, wanted []string) []*Collection {
	matches := slices.DeleteFunc(slices.Clone(api.Collections), func(c *Collection) bool {
		return !strings.EqualFold(c.Name, word) && pattern(c.Path) != pattern(word)
	})
	isTop := func(c *Collection) bool {
		return c.Owner == "" && len(Words(c.Path)) == 1 && strings.HasSuffix(pattern(c.Path), c.Name)
	}
	needsNoOther := func(c *Collection) bool {
		return c.Owner == "" || slices.ContainsFunc(wanted, func(other string) bool { return lastWord(other) == lastWord(c.Owner) })
	}
	slices.SortStableFunc(matches, func(a, b *Collection) int {
		return cmp.Or(prefer(isTop(a), isTop(b)), prefer(needsNoOther(a), needsNoOther(b)), compareLikely(a, b))
	})
	return matches
}
