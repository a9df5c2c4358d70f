package batch

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// scriptVariable carries Job.rankScript from a proxy's task to its ranks.
	scriptVariable = "HPCPOOL_RANK_SCRIPT"

	// What that script tells us through mpiexec.
	rankStartedWord = "HPCPOOL_RANK_STARTED"
	rankFailedWord  = "HPCPOOL_RANK_FAILED"

	hydraStartTimeout = 30 * time.Second
)

var (
	proxyLine     = regexp.MustCompile(`^HYDRA_LAUNCH: (.+?) (--control-port .*--proxy-id (\d+).*)$`)
	notInHostName = regexp.MustCompile(`[^\w.-]`)
)

// hydra is a running mpiexec. With the manual launcher it only prints the command
// for each machine's proxy, and waits for the proxies to call it.
type hydra struct {
	proxyCommands [][]string // one for each candidate
	kill          context.CancelFunc
	allStarted    func()
	gone          chan struct{}
	muted         atomic.Bool  // hides its complaints about the proxies that we kill
	unstarted     atomic.Int64 // ranks
}

// hydraCallbacks is called from another goroutine.
type hydraCallbacks struct {
	rankFailed func(rank, status int)
	exited     func(error)
}

// startHydra returns once mpiexec has named the proxies. Only until then does ctx count.
func startHydra(ctx context.Context, settings *MPI, candidates []*candidate, console *Console, callbacks hydraCallbacks) (*hydra, error) {
	address, err := controlAddress(ctx, settings, candidates[0].offers[0].AgentURL)
	if err != nil {
		return nil, err
	}
	hosts, size := hostList(candidates)
	args, hostFile, err := hydraArguments(address, hosts, size)
	if err != nil {
		return nil, err
	}
	defer os.Remove(hostFile)
	alive, kill := context.WithCancel(context.WithoutCancel(ctx))
	h := &hydra{kill: kill, gone: make(chan struct{})}
	h.unstarted.Store(int64(size))
	command := exec.CommandContext(alive, settings.Mpiexec, args...)
	tieToThisProcess(command)
	command.WaitDelay = time.Second
	out, outWriter := io.Pipe()
	complaints, complaintWriter := io.Pipe()
	command.Stdout, command.Stderr = outWriter, complaintWriter
	if err := command.Start(); err != nil {
		kill()
		return nil, fmt.Errorf("starting %s: %w", settings.Mpiexec, err)
	}

	// Every proxy is connected once every rank has started, so nobody else need be let in.
	h.allStarted = func() { _ = shutPort(command.Process.Pid) } // If it could not be narrowed, there is consent.
	named := make(chan error, 1)
	var readers sync.WaitGroup
	readers.Go(func() { h.relay(bufio.NewReader(complaints), console, callbacks) })
	readers.Go(func() {
		lines := bufio.NewReader(out)
		named <- h.readProxyCommands(lines, settings.Proxy, len(candidates))
		h.relay(lines, console, callbacks)
	})
	var end error
	go func() {
		end = command.Wait()
		_, _ = outWriter.Close(), complaintWriter.Close()
		close(h.gone)
	}()
	select {
	case err = <-named:
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(hydraStartTimeout):
		err = fmt.Errorf("it named no proxies within %s", hydraStartTimeout)
	}
	if err != nil {
		kill()
		readers.Wait()
		return nil, fmt.Errorf("%s did not start as MPICH's Hydra does: %w; name Hydra's mpiexec with --mpiexec", settings.Mpiexec, err)
	}
	if err := narrowPort(command.Process.Pid, address); err != nil && !settings.TrustNetwork {
		h.muted.Store(true)
		kill()
		readers.Wait()
		return nil, needsConsent(fmt.Sprintf("on every interface (%v)", err))
	}
	go func() {
		<-h.gone
		readers.Wait()
		callbacks.exited(end)
	}()
	return h, nil
}

// controlAddress is where the proxies call mpiexec.
func controlAddress(ctx context.Context, settings *MPI, agentURL string) (address string, err error) {
	if address = settings.Address; address == "" {
		if address, err = addressTowards(ctx, agentURL); err != nil {
			return "", fmt.Errorf("finding the address at which agents reach this machine: %w; give it as --mpi-address", err)
		}
	}
	if !settings.TrustNetwork && !net.ParseIP(address).IsLoopback() {
		return "", needsConsent("at " + address)
	}
	return address, nil
}

func needsConsent(where string) error {
	return fmt.Errorf("--mpi would listen %s with no login, so whoever reaches this machine could read or end the job: "+
		"add --mpi-trust-network if only trusted machines can", where)
}

func hydraArguments(address, hosts string, size int) (args []string, hostFile string, err error) {
	file, err := os.CreateTemp("", "hpcpool-hosts-")
	if err != nil {
		return nil, "", err
	}
	_, err = file.WriteString(hosts)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
		return nil, "", err
	}
	return []string{
		"-launcher", "manual", "-rmk", "user", "-localhost", address, "-f", file.Name(),
		// This machine's variables may hold secrets, and its folders are not the agents'.
		"-genvnone", "-wdir", "/", "-disable-hostname-propagation",
		"-n", strconv.Itoa(size), "/bin/sh", "-c", `eval "$` + scriptVariable + `"`,
	}, file.Name(), nil
}

// hostList gives each candidate a name of its own, since Hydra takes equal names for one machine.
func hostList(candidates []*candidate) (list string, slots int) {
	var text strings.Builder
	taken := map[string]bool{}
	for _, c := range candidates {
		name := notInHostName.ReplaceAllString(strings.ToLower(c.offers[0].Host), "-")
		for name == "" || taken[name] {
			name += "-" + strconv.Itoa(len(taken))
		}
		taken[name] = true
		fmt.Fprintf(&text, "%s:%d\n", name, c.slots)
		slots += c.slots
	}
	return text.String(), slots
}

// addressTowards asks the routing table; no packet is sent.
func addressTowards(ctx context.Context, agentURL string) (string, error) {
	agent, err := url.Parse(agentURL)
	if err != nil {
		return "", err
	}
	route, err := new(net.Dialer).DialContext(ctx, "udp", agent.Host)
	if err != nil {
		return "", err
	}
	defer route.Close()
	address, _, err := net.SplitHostPort(route.LocalAddr().String())
	return address, err
}

func (h *hydra) readProxyCommands(lines *bufio.Reader, proxy string, count int) error {
	for {
		line, err := lines.ReadString('\n')
		line = strings.TrimSpace(line)
		switch parts := proxyLine.FindStringSubmatch(line); {
		case parts != nil && parts[3] == strconv.Itoa(len(h.proxyCommands)):
			h.proxyCommands = append(h.proxyCommands, append([]string{cmp.Or(proxy, parts[1])}, strings.Fields(parts[2])...))
		case line == "HYDRA_LAUNCH_END" && len(h.proxyCommands) == count:
			return nil
		case line == "HYDRA_LAUNCH_END" || err != nil:
			return fmt.Errorf("it named %d of %d proxies", len(h.proxyCommands), count)
		}
	}
}

// relay shows what Hydra itself says. The ranks' output goes to their sandboxes.
func (h *hydra) relay(lines *bufio.Reader, console *Console, callbacks hydraCallbacks) {
	for {
		line, err := lines.ReadString('\n')
		var rank, status int
		if _, unlike := fmt.Sscanf(line, rankFailedWord+" %d %d", &rank, &status); unlike == nil {
			callbacks.rankFailed(rank, status)
		} else if line = strings.TrimSpace(line); line == rankStartedWord {
			if h.unstarted.Add(-1) == 0 {
				h.allStarted()
			}
		} else if line != "" && !h.muted.Load() {
			console.warnf("mpiexec: %s", line)
		}
		if err != nil {
			return
		}
	}
}
