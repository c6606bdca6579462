"""Calls whose request has not yet been read. They have limits of their own, so silent ones hold up nobody."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack

from facewire.errors import FacewireError, Reason

_SLOTS = 3  # Besides the one for newcomers.
_SLOT_SECONDS = 0.5
_NEW_SECONDS = 1.5 * _SLOT_SECONDS
_BUFFERED_BYTES = 2**20  # A transport holds this much of a request whether or not it is read.


class Unread:
    """At most `limit` calls, each for at most `seconds`. One more turns out the oldest.

    Requests whose size is announced are read at once, while together they are within `announced_bytes`.
    """

    def __init__(self, limit: int, seconds: float, announced_bytes: int = 0) -> None:
        self._limit, self._seconds, self._announced_room = limit, seconds, announced_bytes
        self._calls: dict[asyncio.Timeout, bool] = {}  # The oldest first, and whether each has a slot.
        self._slots = _Slots()

    def __len__(self) -> int:
        return len(self._calls)

    async def read[T](self, receive: Callable[[], Awaitable[T]], size: int | None) -> T:
        """`size` is what the caller says that it will send."""
        try:
            async with asyncio.timeout(self._seconds) as deadline:
                if len(self._calls) >= self._limit:
                    self._turn_out()
                self._calls[deadline] = False
                with ExitStack() as stack:
                    await self._make_room(deadline, size, stack)
                    return await receive()
        except TimeoutError:
            if deadline in self._calls:
                why = f"A call must send its request within {self._seconds:g} seconds."
                raise FacewireError(Reason.DEADLINE_EXCEEDED, why) from None
            raise _turned_out() from None
        finally:
            self._calls.pop(deadline, None)

    async def _make_room(self, call: asyncio.Timeout, size: int | None, stack: ExitStack) -> None:
        if size is None or size > max(self._announced_room, _BUFFERED_BYTES):
            slot = stack.enter_context(await self._slots.take())
            self._mark(call, True)
            slot.callback(self._mark, call, False)
        elif size > _BUFFERED_BYTES:
            self._announce(size)
            stack.callback(self._announce, -size)

    def _announce(self, size: int) -> None:
        self._announced_room -= size

    def _mark(self, call: asyncio.Timeout, has_slot: bool) -> None:
        if call in self._calls:
            self._calls[call] = has_slot

    def _turn_out(self) -> None:
        """Never one that has a slot, or under a flood no request would be read to its end."""
        oldest = next((call for call, has_slot in self._calls.items() if not has_slot), None)
        if oldest is None:
            raise _turned_out()
        del self._calls[oldest]
        if not oldest.expired():
            oldest.reschedule(0)


class _Slots:
    """A message's size is known only once it is in memory, so few are read at once.

    A slow sender loses its slot, though not its call. One slot goes to the newest call and never to an old
    one, so that nobody has to queue behind a backlog of silent calls.
    """

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._free = {False: _SLOTS, True: 1}  # By whether they are for newcomers.
        self._waiting: dict[asyncio.Future[ExitStack], float] = {}  # The oldest first.

    async def take(self) -> ExitStack:
        """Closing the result gives the slot back."""
        turn: asyncio.Future[ExitStack] = self._loop.create_future()
        self._waiting[turn] = self._loop.time()
        self._hand_out()
        try:
            return await turn  # If it is cancelled just as its turn comes, the slot's time runs out.
        finally:
            self._waiting.pop(turn, None)

    def _hand_out(self) -> None:
        while self._waiting:
            for_newcomer = not self._free[False]
            turn = next(reversed(self._waiting) if for_newcomer else iter(self._waiting))
            is_old = self._loop.time() - self._waiting[turn] > _NEW_SECONDS
            if for_newcomer and (is_old or not self._free[True]):
                return
            del self._waiting[turn]
            if not turn.done():
                self._free[for_newcomer] -= 1
                slot = ExitStack()
                slot.callback(self._give_back, for_newcomer)
                slot.callback(self._loop.call_later(_SLOT_SECONDS, slot.close).cancel)
                turn.set_result(slot)

    def _give_back(self, for_newcomer: bool) -> None:
        self._free[for_newcomer] += 1
        self._hand_out()


def _turned_out() -> FacewireError:
    message = "The server holds as many unread calls as its --max-calls allows. Try again after a pause."
    return FacewireError(Reason.RESOURCE_EXHAUSTED, message)
