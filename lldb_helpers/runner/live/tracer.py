"""Follows every process of a command, and halts those that seem to be failing.

It never asks what a program is. Each gets a breakpoint at whichever of LLVM's ways to fail its
files define, and each fatal signal is judged as it comes. So a healthy process costs a few stops.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable

from lldb_helpers.base.plain_signal import signal
from lldb_helpers.report.reasons import Reason
from lldb_helpers.runner.live import procfs, ptrace
from lldb_helpers.runner.live.breakpoints import Breakpoints
from lldb_helpers.runner.live.fatal_signals import judge_signal, signal_being_handled
from lldb_helpers.runner.live.identity import would_shut_us_out
from lldb_helpers.runner.live.ptrace import Registers, SignalInfo
from lldb_helpers.runner.live.signals import FATAL_NUMBERS, shell_status
from lldb_helpers.runner.live.sites import CodeFiles, Hook, Site
from lldb_helpers.runner.live.tracee import Halt, Launch, Program, Suspicion, Tracee

_STATUS_MASK = 0xFF  # the part of exit's argument that a parent sees


class Tracer:
    """Traces `root` and its descendants. Give it each result of waitpid.

    `on_root_signal` is told of each signal that reaches `root`.
    """

    def __init__(self, root: int, launch: Launch, on_root_signal: Callable[[int], None]) -> None:
        ptrace.seize(root)
        self.has_seen_exec = False
        self.has_made_way = False  # for another tracer
        self.suspects: list[Tracee] = []  # in the order in which they were caught
        self._files = CodeFiles()
        self._root = Tracee(root, Program(launch, Breakpoints(self._files)), None)
        self._on_root_signal = on_root_signal
        self._tracee_of: dict[int, Tracee] = {}  # for each traced thread
        self._stepping: dict[int, int] = {}  # by thread: the breakpoint that is lifted for it
        self._listening: set[int] = set()  # threads that job control has stopped
        self.add_thread(self._root, root)

    @property
    def tracees(self) -> list[Tracee]:
        """The traced processes, oldest first."""
        return list(dict.fromkeys(self._tracee_of.values()))

    @property
    def processes(self) -> list[int]:
        """The ids of the traced processes, and of the suspects, which may be on loan to lldb."""
        traced = [tracee for tracee in self.tracees if tracee.live_threads]
        return [tracee.pid for tracee in traced + self.suspects]

    def add_thread(self, tracee: Tracee, thread: int) -> None:
        """Note that we trace a thread."""
        self._tracee_of[thread] = tracee
        tracee.threads.add(thread)

    def forget_thread(self, tracee: Tracee, thread: int) -> None:
        """Note that a thread has ended, or that we have detached from it."""
        self._tracee_of.pop(thread, None)
        self._stepping.pop(thread, None)
        self._listening.discard(thread)
        tracee.threads.discard(thread)
        tracee.deferred.pop(thread, None)
        while tracee.waiting_tracers and not tracee.threads:
            ptrace.resume(tracee.waiting_tracers.pop())

    def hold(self, tracee: Tracee) -> None:
        """Stop a process's threads in a way that nobody can see, until `end_hold`."""
        tracee.holds += 1
        for thread in tracee.threads:
            ptrace.interrupt(thread)

    def end_hold(self, tracee: Tracee) -> None:
        """End one hold. After the last, deal with the stops that have come meanwhile."""
        tracee.holds -= 1
        while tracee.deferred and not tracee.holds:
            self.handle(*tracee.deferred.popitem())

    def suspect(self, tracee: Tracee, suspicion: Suspicion) -> None:
        """Begin a halt. The suspicion's thread must be in a stop for a signal, and is left so."""
        tracee.halt = Halt(suspicion, was_stopped=bool(tracee.threads & self._listening))
        self.suspects.append(tracee)
        self.hold(tracee)

    def acquit(self, tracee: Tracee) -> None:
        """End a halt."""
        tracee.halt = None
        self.suspects.remove(tracee)

    def release(self, tracee: Tracee) -> None:
        """Begin to let go of a process for good, with its code as it was."""
        tracee.is_leaving = True
        for thread in tracee.threads:
            tracee.program.breakpoints.lift(thread)
            ptrace.interrupt(thread)

    def release_all(self) -> None:
        """Begin to let go of every process."""
        for tracee in self.tracees:
            self.release(tracee)

    def _adopt(self, task: int, creator: Tracee | None) -> Tracee:
        """Note a new thread or process. Its first stop may come before its creator's."""
        pid = procfs.process_of(task) or task
        tracee = self._tracee_of.get(pid)
        if not tracee:
            creator = creator or self._tracee_of.get(procfs.parent_of(task))
            inherited = (creator or self._root).program
            tracee = Tracee(
                pid, Program(inherited.launch, inherited.breakpoints.for_child()), creator
            )
            if creator and creator.is_leaving:
                tracee.is_leaving = True
                tracee.program.breakpoints.lift(task)
        self.add_thread(tracee, task)
        return tracee

    def _go_on(self, tracee: Tracee, thread: int, signal_number: int = 0) -> None:
        if tracee.is_leaving:
            ptrace.detach(thread, signal_number)
            self.forget_thread(tracee, thread)
        else:
            ptrace.resume(thread, signal_number)

    def _on_exec(self, tracee: Tracee) -> None:
        pid, caller = tracee.pid, tracee.program.launch
        self.has_seen_exec = True
        for thread in tracee.threads - {pid}:  # exec ends every other thread
            self.forget_thread(tracee, thread)
        command = [os.fsdecode(word) for word in procfs.command_line(pid)]
        launch = Launch(command, procfs.working_folder(pid), caller)
        tracee.program = Program(launch, Breakpoints(self._files))
        if not tracee.is_leaving:
            self._plant_new_code(tracee.program, pid)

    def _plant_new_code(self, program: Program, thread: int) -> None:
        program.breakpoints.refresh(thread)
        if program.breakpoints.has(Hook.LEAK_CHECK):
            program.breakpoints.want(thread, Hook.EXIT)  # which is when it checks

    def _step_over(self, tracee: Tracee, thread: int, address: int) -> None:
        tracee.program.breakpoints.lift(thread, [address])
        self._stepping[thread] = address
        ptrace.step(thread)

    def _leave_empty_function(
        self, tracee: Tracee, thread: int, site: Site, registers: Registers
    ) -> None:
        """Go on at a return instruction nearby, which saves a stop and needs no write."""
        if site.distance_to_return:
            registers.jump(registers.pc + site.distance_to_return)
            ptrace.resume(thread)
        else:
            self._step_over(tracee, thread, registers.pc)

    def _before_new_identity(
        self, tracee: Tracee, thread: int, site: Site, registers: Registers
    ) -> None:
        """Take out every trap while we still may, if the call would shut us out of its memory."""
        if would_shut_us_out(site.stop.routine.name, registers):
            tracee.program.breakpoints.give_up(thread)
            ptrace.resume(thread)
        else:
            self._step_over(tracee, thread, registers.pc)

    def _make_way_for_tracer(self, tracee: Tracee, thread: int, registers: Registers) -> None:
        """Let go of a process that calls ptrace, and first of the other party to that."""
        wanted = None
        if registers.int_argument(0) == ptrace.TRACEME and tracee.parent:
            self.release(tracee.parent)  # which can't be waited for, if it has called vfork
        elif registers.int_argument(0) in ptrace.ATTACHING_REQUESTS:
            wanted = self._tracee_of.get(registers.int_argument(1))
        if wanted and wanted is not tracee and not wanted.halt:
            wanted.waiting_tracers.append(thread)  # it will then hit this breakpoint again
            self.release(wanted)
        else:
            self.has_made_way = True
            self.release(tracee)
            self._go_on(tracee, thread)

    def _on_exit_call(self, tracee: Tracee, thread: int, site: Site, registers: Registers) -> None:
        program = tracee.program
        status = registers.int_argument(0) & _STATUS_MASK
        info = signal_being_handled(program, thread, registers.sp) if status else None
        if info and not program.has_failed:
            self.suspect(tracee, Suspicion(Reason.EXIT_FROM_HANDLER, thread, info))
        elif site.stop.role == Hook.EXIT and program.breakpoints.has(Hook.LEAK_CHECK):
            tracee.status = status
            self.release(tracee)
            self._go_on(tracee, thread)
        else:
            self._step_over(tracee, thread, registers.pc)

    def _on_hook(self, tracee: Tracee, thread: int, site: Site, registers: Registers) -> None:
        if site.stop.role == Hook.LIBRARY_LOADED:
            self._plant_new_code(tracee.program, thread)
            self._leave_empty_function(tracee, thread, site, registers)
        elif site.stop.role == Hook.NEW_IDENTITY:
            self._before_new_identity(tracee, thread, site, registers)
        elif site.stop.role == Hook.PTRACE:
            self._make_way_for_tracer(tracee, thread, registers)
        elif site.stop.role == Hook.LEAK_CHECK:
            self.release(tracee)
            self._go_on(tracee, thread)
        else:
            self._on_exit_call(tracee, thread, site, registers)

    def _on_breakpoint(self, tracee: Tracee, thread: int, site: Site, registers: Registers) -> None:
        """Deal with a thread that is about to run a site's instruction."""
        program, stop = tracee.program, site.stop
        if tracee.is_leaving or not program.breakpoints.is_wanted(site):
            program.breakpoints.lift(thread, [registers.pc])
            self._go_on(tracee, thread)
        elif tracee.halt:
            ptrace.resume(thread, signal.SIGSTOP)  # it will hit this again afterwards
        elif isinstance(stop.role, Hook):
            self._on_hook(tracee, thread, site, registers)
        elif (
            program.has_failed
            or tracee.excused.pop(thread, None) == registers.pc
            or (stop.only_if and registers.int_argument(stop.only_if[0]) != stop.only_if[1])
        ):
            self._step_over(tracee, thread, registers.pc)
        else:
            tracee.excused[thread] = registers.pc
            self.suspect(tracee, Suspicion(stop.role, thread, stop=stop))

    def _on_own_trap(self, tracee: Tracee, thread: int, info: SignalInfo) -> bool:
        """Deal with a SIGTRAP if it is of our making, and return whether it was."""
        if info.is_single_step:
            self._go_on(tracee, thread)
            return True
        registers = Registers.of(thread)
        if not registers or not info.is_from_kernel:
            return False
        address = registers.pc - registers.cpu.pc_after_trap
        site = tracee.program.breakpoints.at(address)
        if site:
            registers.jump(address)
            self._on_breakpoint(tracee, thread, site, registers)
        return site is not None

    def _on_fatal_signal(self, tracee: Tracee, thread: int, info: SignalInfo) -> None:
        withheld = tracee.withheld.get(thread)
        if withheld and withheld.number == info.number and not tracee.halt:
            ptrace.set_signal_info(thread, tracee.withheld.pop(thread))  # we sent this one
            self._go_on(tracee, thread, info.number)
            return
        reason = None
        if not tracee.is_leaving and not tracee.halt:
            reason = judge_signal(tracee, thread, info)
        if not reason and not tracee.halt:
            self._go_on(tracee, thread, info.number)
            return
        if not info.will_recur:
            tracee.withheld[thread] = info
        if reason:
            self.suspect(tracee, Suspicion(reason, thread, info))
        else:
            ptrace.resume(thread, signal.SIGSTOP)  # or a second thread's crash would end it

    def _is_echo_of_our_stop(self, tracee: Tracee, thread: int, number: int) -> bool:
        if number != signal.SIGSTOP or time.monotonic() > tracee.may_echo_stop_until:
            return False
        return ptrace.signal_info(thread).sender == tracee.pid and not tracee.halt

    def _on_signal(self, tracee: Tracee, thread: int, number: int) -> None:
        if self._is_echo_of_our_stop(tracee, thread, number):
            self._go_on(tracee, thread)
            return
        if number not in FATAL_NUMBERS:
            if tracee is self._root:
                self._on_root_signal(number)
            self._go_on(tracee, thread, number)
            return
        info = ptrace.signal_info(thread)
        if info.number != number:  # it has been killed since
            return
        if number != signal.SIGTRAP or not self._on_own_trap(tracee, thread, info):
            self._on_fatal_signal(tracee, thread, info)

    def _on_plain_stop(self, tracee: Tracee, thread: int, is_group_stop: bool) -> None:
        """Deal with a thread that is new, that we have interrupted, or whose process stopped."""
        if tracee.is_leaving and signal.SIGTRAP in procfs.pending_signals(thread):
            ptrace.resume(thread)  # it has just hit a breakpoint, and will stop again for that
        elif tracee.halt and is_group_stop:
            tracee.halt.stopped.add(thread)
        elif is_group_stop and not tracee.is_leaving:
            self._listening.add(thread)
            ptrace.stay_stopped(thread)
        elif tracee.parent and tracee.parent.has_yet_to_hear_of_stop:
            # If it ended now, the two SIGCHLDs would merge, and script(1) would wait for ever.
            ptrace.interrupt(thread)  # so it comes straight back here
            ptrace.resume(thread)
        else:
            self._go_on(tracee, thread)

    def _on_end(self, thread: int, wait_status: int) -> None:
        tracee = self._tracee_of.get(thread)
        if not tracee:
            return
        if thread == tracee.pid:
            tracee.status = shell_status(wait_status)
            if tracee.parent and tracee.program.has_failed:
                tracee.parent.program.failed_childs_status = tracee.status
        self.forget_thread(tracee, thread)

    def handle(self, thread: int, wait_status: int) -> None:
        """Deal with one result of waitpid."""
        if not os.WIFSTOPPED(wait_status):
            self._on_end(thread, wait_status)
            return
        tracee = self._tracee_of.get(thread) or self._adopt(thread, None)
        if tracee.holds:
            tracee.deferred[thread] = wait_status
            return
        self._listening.discard(thread)
        stepped_over = self._stepping.pop(thread, None)
        if stepped_over and not tracee.is_leaving:
            tracee.program.breakpoints.plant(thread, [stepped_over])

        event, number = ptrace.event_of(wait_status), os.WSTOPSIG(wait_status)
        if event == ptrace.NO_EVENT:
            self._on_signal(tracee, thread, number)
        elif event == ptrace.EVENT_STOP:
            self._on_plain_stop(tracee, thread, is_group_stop=number != signal.SIGTRAP)
        else:
            if event == ptrace.EVENT_EXEC:
                self._on_exec(tracee)
            elif event in ptrace.NEW_TASK_EVENTS:
                task = ptrace.new_task(thread)
                # It may have run already, and even have ended or been let go.
                if task not in self._tracee_of and procfs.tracer_of(task) == os.getpid():
                    self._adopt(task, tracee)
            self._go_on(tracee, thread)
