package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

// A driver is the process under measurement. It reads orders from its input and reports on its output.
type driver struct {
	process     *exec.Cmd
	orders      io.WriteCloser
	reports     *bufio.Reader
	runsOrdered int
}

// These variables could send a driver to a real provider, or through a proxy.
var outsideSetting = regexp.MustCompile(
	`(?i)^([^=]*_(API_KEY|AUTH_TOKEN|BASE_URL|API_BASE|ENDPOINT|PROXY)|OLLAMA_HOST|HF_TOKEN)=`)

func isolated(environment []string) (kept []string) {
	for _, setting := range environment {
		if !outsideSetting.MatchString(setting) {
			kept = append(kept, setting)
		}
	}
	return
}

func startDriver(ctx context.Context, command []string, server loopbackServer, variables ...string) (*driver, error) {
	process := exec.CommandContext(ctx, command[0], command[1:]...)
	process.Env = append(isolated(os.Environ()),
		"BENCH_URL="+server.url, "SSL_CERT_FILE="+server.authorityFile, "NODE_EXTRA_CA_CERTS="+server.authorityFile,
		"LIBAGENT_API_KEY=key-of-the-referee")
	process.Env = append(process.Env, variables...)
	process.Stderr = os.Stderr
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	d := &driver{process: process, orders: must(process.StdinPipe()), reports: bufio.NewReader(must(process.StdoutPipe()))}
	return d, process.Start()
}

// order waits for the driver to do some runs, and returns the bytes of text that it says it streamed.
func (d *driver) order(workload string, runs, concurrency int) (textBytes int, err error) {
	fmt.Fprintln(d.orders, workload, d.runsOrdered, runs, concurrency)
	d.runsOrdered += runs
	_, err = fmt.Fscanln(d.reports, &textBytes)
	return
}

func (d *driver) finish() {
	d.orders.Close()
	d.process.Wait()
}

// cpuTime reads the process's CPU clock: user and system time over all of its threads.
func (d *driver) cpuTime() time.Duration {
	var t syscall.Timespec
	clock := uintptr(^d.process.Process.Pid<<3 | 2)
	if _, _, errno := syscall.Syscall(syscall.SYS_CLOCK_GETTIME, clock, uintptr(unsafe.Pointer(&t)), 0); errno != 0 {
		log.Fatal(errno)
	}
	return time.Duration(t.Nano())
}

func (d *driver) memoryKiB(field string) (kib float64) {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(d.procFile("status")))), field+":")
	must(fmt.Sscan(rest, &kib))
	return
}

func (d *driver) restartPeakMemory() { os.WriteFile(d.procFile("clear_refs"), []byte("5"), 0) }

func (d *driver) procFile(name string) string {
	return fmt.Sprintf("/proc/%d/%s", d.process.Process.Pid, name)
}
