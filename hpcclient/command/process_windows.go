package command

import (
	"errors"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// runContained runs the program in a job object, which ends whatever that left running, even
// if hpcpool is killed. It cannot tell such litter from the console host, and reports none.
func runContained(program *exec.Cmd) (littered bool, err error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return false, err
	}
	defer func() { _ = windows.CloseHandle(job) }()
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return false, err
	}

	// Suspended, so that it starts nothing before it is in the job.
	program.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW}
	if err := program.Start(); err != nil {
		return false, err
	}
	if err := releaseInto(job, uint32(program.Process.Pid)); err != nil {
		_ = program.Process.Kill() // The first error is the cause.
		_ = program.Wait()
		return false, err
	}
	return false, program.Wait()
}

// releaseInto puts a suspended process in the job, and lets it run.
func releaseInto(job windows.Handle, pid uint32) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, pid)
	if err != nil {
		return err
	}
	if err := errors.Join(windows.AssignProcessToJobObject(job, process), windows.CloseHandle(process)); err != nil {
		return err
	}
	id, err := threadOf(pid)
	if err != nil {
		return err
	}
	thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, id)
	if err != nil {
		return err
	}
	_, err = windows.ResumeThread(thread)
	return errors.Join(err, windows.CloseHandle(thread))
}

// threadOf searches all threads, since os/exec closes its handle of the first.
func threadOf(pid uint32) (id uint32, err error) {
	threads, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return 0, err
	}
	defer func() { _ = windows.CloseHandle(threads) }()
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	err = windows.Thread32First(threads, &entry)
	for err == nil && entry.OwnerProcessID != pid {
		err = windows.Thread32Next(threads, &entry)
	}
	return entry.ThreadID, err
}
