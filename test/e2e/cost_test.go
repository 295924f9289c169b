package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"hash/crc32"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"ferry/localstack/front"
	"ferry/localstack/stack"
	"ferry/shared/operate/control"
	"ferry/shared/run"
)

// bill is what DynamoDB would charge for some calls, by its published rules.
type bill struct {
	writeUnits int
	readUnits  float64 // Nothing read here is over the 4 KB of one unit.
	collisions int     // Writes to a run whose condition failed.
}

// billOf prices calls from one on. The earlier ones tell what the items were before.
func billOf(calls []front.Call, from int) (b bill) {
	items := map[string]gjson.Result{}
	for i, c := range calls {
		if i == from {
			b = bill{}
		}
		writes, price := c.Get("TransactItems.#.*").Array(), 2
		switch c.Action {
		case "GetItem", "Query":
			if b.readUnits += 0.5; c.Get("ConsistentRead").Bool() {
				b.readUnits += 0.5
			}
		case "PutItem", "DeleteItem":
			writes, price = []gjson.Result{gjson.ParseBytes(c.Body)}, 1
		}
		for _, w := range writes {
			item := w.Get("Item")
			key := w.Get("[Item.pk.S,Item.sk.S,Key.pk.S,Key.sk.S]").Raw
			b.writeUnits += price * max(kilobytes(item), kilobytes(items[key]), 1)
			if c.Done {
				b.writeUnits += indexUnits(items[key], item)
				items[key] = item
			} else if strings.Contains(key, "run#") {
				b.collisions++
			}
		}
	}
	return b
}

func kilobytes(item gjson.Result) int {
	size := 0
	for name, value := range item.Map() {
		size += len(name) + len(value.Get("S").Str) + len(value.Get("N").Str)/2 + len(value.Get("B").Str)*3/4
	}
	return (size + 1023) / 1024
}

// indexUnits charges for each entry that is added or removed, and for each copy of the item that is changed.
func indexUnits(old, item gjson.Result) (units int) {
	for keys, copies := range map[[2]string]bool{
		{"pk", "line"}: true, {"ownerState", "listed"}: true, {"jobState", "listed"}: true, {"lane", "ready"}: false, {"chores", "due"}: false,
	} {
		entry := func(it gjson.Result) (key string, size int) {
			hash, sort := it.Get(keys[0]+".S").Str, it.Get(keys[1]+".S").Str
			switch {
			case hash == "" || sort == "":
				return "", 0
			case copies:
				return hash + " " + sort, kilobytes(it)
			}
			return hash + " " + sort, 1
		}
		from, was := entry(old)
		if to, is := entry(item); from != to {
			units += was + is
		} else if copies {
			units += max(was, is)
		}
	}
	return units
}

// copyOfOrders writes the file of a job that upserts the orders into a table of its own, so that it waits for no other job.
func (s *shop) copyOfOrders(i int, keys string) (file string) {
	name := fmt.Sprint("shop_orders_", i)
	s.db.Exec("CREATE TABLE " + name + " LIKE orders")
	return s.Write(name+".json", strings.Replace(s.ordersJob(orders{top: keys, mode: "update"}), `["orders"]`, `["`+name+`"]`, 1))
}

// hourlyOrders applies jobs that each upsert the same three orders, and lets time pass unevenly in each run.
func (s *shop) hourlyOrders(jobs int) {
	args := []string{"apply"}
	for i := range jobs {
		args = append(args, s.copyOfOrders(i, `"schedule": {"every": "1h"},`))
	}
	s.Ferry(args...)
	s.Settle()
	s.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		s.Clock.Advance(time.Duration(crc32.ChecksumIEEE([]byte(r.RemoteAddr))%50_000_000) + time.Millisecond)
		return false
	})
}

func TestWhatOneSmallRunCostsInDynamoDB(t *testing.T) {
	s := openShop(t, stack.Options{})
	s.hourlyOrders(1)
	var b bill
	for hour := 2; hour <= 2+run.RecentRuns; hour++ { // Until its status is full.
		from := len(s.Calls())
		s.Clock.Advance(march(1, hour).Add(123456789).Sub(s.Clock.Now()))
		for _, rule := range s.Bus.Rules() {
			if strings.HasSuffix(rule.Name, ".s") {
				s.Bus.FireRule(rule, s.Clock.Now())
			}
		}
		s.Settle()
		b = billOf(s.Calls(), from)
	}
	s.same("the last run", s.history("--limit", "1"), "03-01T16:00:succeeded")
	s.same("write and read units", []any{b.writeUnits, b.readUnits}, []int{20, 11})
}

var crowd = flag.Int("crowd", 0, "how many hourly jobs TestWhatManyRunsAtOnceCost prices")

func TestWhatManyRunsAtOnceCost(t *testing.T) {
	s, jobs := openShop(t, stack.Options{}), cmp.Or(*crowd, 8)
	s.hourlyOrders(jobs)
	s.Advance(29 * time.Second)
	from := len(s.Calls())
	s.Advance(2 * time.Minute)
	b, n := billOf(s.Calls(), from), float64(jobs)
	s.same("successes", len(listed[[]control.Run](s, "runs", "--state", "succeeded", "--limit", "1000")), jobs)
	t.Logf("a run takes %.1f write units and %.1f read units; %d writes collided; %d invocations of the scheduler and %d of the runner",
		float64(b.writeUnits)/n, b.readUnits/n, b.collisions, len(s.Invocations("Scheduler")), len(s.Invocations("Runner")))
	if b.writeUnits > 28*jobs { // A few jobs share the sweeps and slots among few runs, and their rules race the sweep.
		t.Errorf("%d runs took %d write units", jobs, b.writeUnits)
	}
}

var chain = flag.Int("chain", 30, "how many jobs the chain of dependsOn has; in a short one, the calls that racing runners repeat outweigh the rest")

func TestAChainOfJobsCostsCallsInProportion(t *testing.T) {
	s := openShop(t, stack.Options{})
	args := []string{"apply", s.Write("j0.json", s.markJob(atTwo, "j"))}
	for i := 1; i < *chain; i++ {
		args = append(args, s.Write(fmt.Sprintf("j%d.json", i), s.markJob(atTwo+fmt.Sprintf(`"dependsOn": ["j%d"],`, i-1), "j")))
	}
	s.Ferry(args...)
	s.Advance(29 * time.Second)
	from := len(s.Calls())
	s.Advance(2 * time.Minute)
	calls := len(s.Calls()) - from
	s.same("runs", s.db.Text("SELECT COUNT(*) FROM marks"), *chain)
	if t.Logf("%d AWS calls", calls); calls > 70**chain {
		t.Errorf("%d jobs took %d AWS calls", *chain, calls)
	}
}

func TestFollowersGetRunnersWithoutWaitingForTheSweep(t *testing.T) {
	s := openShop(t, stack.Options{})
	args := []string{"apply", s.Write("first.json", s.markJob("", "first"))}
	for i := range 3 {
		args = append(args, s.copyOfOrders(i, `"after": ["first"],`))
	}
	s.Ferry(args...)
	// No first page is answered until all three are being asked for at once. The clock stands still, so no sweep helps.
	var meeting sync.WaitGroup
	meeting.Add(3)
	s.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.FormValue("page") == "1" {
			meeting.Done()
			meeting.Wait()
		}
		return false
	})
	s.Ferry("trigger", "first")
	s.Settle()
	s.same("successes", len(listed[[]control.Run](s, "runs", "--state", "succeeded")), 4)
}
