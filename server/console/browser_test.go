package console_test

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/server/console"
)

//go:embed testdata/user.js
var userScript string

// refusalLogged is what the browser logs of a refused form's status.
var refusalLogged = regexp.MustCompile(`the server responded with a status of (4|503)`)

// patience bounds each wait, so that a failure shows the page. No passing test waits it out.
const patience = 30 * time.Second

// browser is one person's window in Chromium. It finds links, buttons and inputs by their names.
type browser struct {
	t         *testing.T
	ctx       context.Context
	url       string
	downloads string
}

// chromium is the one browser process that the tests share, since starting it costs more than most
// tests do. It can reach only this machine, and has no sandbox for root.
var chromium = sync.OnceValues(func() (context.Context, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// These start a renderer for each window's own controls, or for each page that is loaded.
		chromedp.Flag("disable-features", "Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,"+
			"WebUIReloadButton,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,BackForwardCache,RenderDocument"))
	// Drawing the browser's own window costs more than the pages do, and each page's viewport is set
	// apart from it. But a screenshot never ends in a window this small.
	if os.Getenv("VINTAGE_TEST_SCREENSHOTS") == "" {
		options = append(options, chromedp.WindowSize(200, 100), chromedp.Flag("force-prefers-reduced-motion", true),
			chromedp.Flag("animation-duration-scale", "0"), chromedp.Flag("disable-threaded-compositing", true),
			chromedp.Flag("disable-threaded-animation", true), chromedp.Flag("disable-checker-imaging", true))
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	stopChromium = func() { closeTab(); stop() }
	return ctx, chromedp.Do(ctx)
})

var stopChromium = func() {}

func TestMain(m *testing.M) {
	defer func() { stopChromium() }()
	m.Run()
}

// browse opens a window with cookies of its own, on the home page of a user unless the name is empty.
func (s *site) browse(user string) *browser {
	s.t.Helper()
	if user == "" {
		return s.window("")
	}
	return s.browseAt(user, console.Path)
}

// browseAt starts on a page, which saves loading the home page.
func (s *site) browseAt(user, path string) *browser {
	s.t.Helper()
	return s.window(user).open(path)
}

func (s *site) window(user string) *browser {
	s.t.Helper()
	if _, err := exec.LookPath("chromium"); err != nil {
		enginetest.Missing(s.t, "chromium is not on the path")
	}
	shared, err := chromium()
	require.NoError(s.t, err)
	ctx, closeWindow := chromedp.NewContext(shared, chromedp.WithNewBrowserContext())
	b := &browser{t: s.t, ctx: ctx, url: s.url, downloads: s.t.TempDir()}
	var watching sync.WaitGroup
	s.t.Cleanup(func() { closeWindow(); watching.Wait() })
	b.do(chromedp.EmulateViewport(1280, 800))
	must(chromedp.CallBrowser(ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: "allow", DownloadPath: b.downloads, BrowserContextID: chromedp.FromContext(ctx).BrowserContextID,
	}))
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for message, err := range messages {
			if err == nil && !refusalLogged.MatchString(message.Text) {
				s.t.Errorf("the browser logged: %s", message.Text)
			}
		}
	})
	if user != "" {
		must(chromedp.Call(ctx, network.SetCookie, network.SetCookieParams{
			Name: "vintage_session", Value: s.tokens[user], URL: s.url, Path: console.Path,
		}))
	}
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) *browser {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
	return b
}

// call is JavaScript that calls a function of user.js.
func call(function string, args ...any) string {
	return fmt.Sprintf("%s.%s(...%s)", strings.TrimSpace(userScript), function, must(json.Marshal(append([]any{}, args...))))
}

func eval[T any](b *browser, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	require.NoError(b.t, err)
	return value
}

// await waits for a script to give true, through any change of page.
func (b *browser) await(script, what string) *browser {
	b.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if done, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](script)); done {
			return b
		}
	}
	b.t.Fatalf("waited in vain for %s, on:\n%s", what, b.text())
	return b
}

func (b *browser) text() string { return eval[string](b, "document.body.innerText") }

func (b *browser) open(path string) *browser {
	b.t.Helper()
	return b.do(chromedp.Navigate(b.url + path))
}

func (b *browser) click(name string) *browser {
	b.t.Helper()
	return b.clickIn("", name)
}

// clickIn clicks in the row that has some text, and waits for any page that this brings.
func (b *browser) clickIn(row, name string) *browser {
	b.t.Helper()
	at := eval[[2]float64](b, call("aim", name, row, false))
	return b.do(chromedp.MouseClickXY(at[0], at[1])).await(call("settled"), "the page after "+name)
}

// after runs a script that leaves the page, and waits for the next.
func (b *browser) after(script string) *browser {
	b.t.Helper()
	eval[bool](b, `document.querySelector("main").firstElementChild.leaving = true; `+script+"; true")
	return b.await(call("settled"), "the page after "+script)
}

func (b *browser) reload() *browser { return b.after("location.reload()") }

func (b *browser) back() *browser { return b.after("history.back()") }

// clickTwice sends a form, and again before the reply has come.
func (b *browser) clickTwice(name string) *browser {
	b.t.Helper()
	return b.after("{ const e = " + call("find", name) + "; e.click(); setTimeout(() => e.click(), 30) }")
}

// press gives the keyboard to a link, button or input, and presses Enter there.
func (b *browser) press(name string) *browser {
	b.t.Helper()
	eval[[2]float64](b, call("aim", name, "", false))
	eval[bool](b, call("find", name)+".focus(), true")
	return b.do(chromedp.KeyEvent("\r")).await(call("settled"), "the page after "+name)
}

// ticked requires a checkbox's state.
func (b *browser) ticked(label string, want bool) *browser {
	b.t.Helper()
	require.Equal(b.t, want, eval[bool](b, call("find", label)+".checked"), label)
	return b
}

// fill types in inputs, or picks a choice by its text. It takes pairs of label and value.
func (b *browser) fill(pairs ...string) *browser {
	b.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if eval[bool](b, call("clear", pairs[i], pairs[i+1])) {
			eval[bool](b, "document.execCommand('insertText', false, "+string(must(json.Marshal(pairs[i+1])))+")")
		}
	}
	return b
}

// attach chooses a file, which it makes.
func (b *browser) attach(label, name, content string) *browser {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), name)
	require.NoError(b.t, os.WriteFile(path, []byte(content), 0o600))
	return b.do(chromedp.SetUploadFiles(chromedp.ID(eval[string](b, call("find", label)+".id")), []string{path}))
}

// download clicks as clickIn does, and returns the content of the file that is saved under a name.
func (b *browser) download(row, name, file string) string {
	b.t.Helper()
	at := eval[[2]float64](b, call("aim", name, row, true))
	b.do(chromedp.MouseClickXY(at[0], at[1]))
	path := filepath.Join(b.downloads, file)
	// The browser can make an empty file of that name before it moves the whole download there.
	require.EventuallyWithT(b.t, func(t *assert.CollectT) {
		content, _ := os.ReadFile(path)
		assert.NotEmpty(t, content)
	}, patience, 20*time.Millisecond)
	return string(must(os.ReadFile(path)))
}

// sees waits until the page shows each text. Any run of white space counts as one space.
func (b *browser) sees(texts ...string) *browser {
	b.t.Helper()
	for _, text := range texts {
		b.await(fmt.Sprintf(`document.readyState === "complete" && document.body.innerText.replace(/\s+/g, " ").includes(%s)`, must(json.Marshal(text))), text)
	}
	return b
}

func (b *browser) lacks(texts ...string) *browser {
	b.t.Helper()
	for _, text := range texts {
		require.NotContains(b.t, b.text(), text)
	}
	return b
}

// holds requires an input's value.
func (b *browser) holds(label, value string) *browser {
	b.t.Helper()
	require.Equal(b.t, value, eval[string](b, call("find", label)+".value"))
	return b
}

// beside requires a text in the notes that describe an input.
func (b *browser) beside(label, text string) *browser {
	b.t.Helper()
	require.Contains(b.t, eval[string](b, call("notes", label)), text)
	return b
}

// look checks the page for flaws, dark at a phone's width and light at a desk's. It saves both as
// pictures if VINTAGE_TEST_SCREENSHOTS names a folder.
func (b *browser) look(name string) *browser {
	b.t.Helper()
	for _, screen := range []struct {
		suffix, scheme string
		width          int64
	}{{"-phone", "dark", 390}, {"", "light", 1280}} {
		b.do(chromedp.EmulateViewport(screen.width, 800))
		require.Empty(b.t, eval[[]string](b, call("flaws")), name+screen.suffix)
		if folder := os.Getenv("VINTAGE_TEST_SCREENSHOTS"); folder != "" {
			must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}},
			}))
			eval[bool](b, "scrollTo(0, 0), true")
			picture := must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
			require.NoError(b.t, os.WriteFile(filepath.Join(folder, name+screen.suffix+".png"), picture, 0o600))
		}
	}
	return b
}
