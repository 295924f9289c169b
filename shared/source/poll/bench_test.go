package poll_test

import (
	"strings"
	"testing"
)

// BenchmarkPage reads pages of 1,000 records with this reader and with the paged one. Both times include the server's.
func BenchmarkPage(b *testing.B) {
	record := `{'id':1,'text':'` + strings.Repeat(`some words','more':'`, 15) + `'},`
	reply := `{'data':[{'id':#},` + strings.Repeat(record, 998) + `{'id':#}],'next':'c#','code':0}`
	for name, keys := range map[string]string{
		"poll":  cursor + untilCode,
		"paged": subject + `'pagination':{'type':'cursor','cursorParam':'c','cursorPath':'next'}`,
	} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, keys, false, reply)
			if name == "paged" {
				r.Reader.Poll = nil
			}
			s, err := r.Open()
			if err != nil {
				b.Fatal(err)
			}
			defer s.Close()
			b.ReportAllocs()
			for b.Loop() {
				if page, err := s.Next(b.Context()); err != nil || len(page.Records) != 1000 {
					b.Fatal(len(page.Records), err)
				}
			}
		})
	}
}
