"""An event loop for a place with no sockets and no threads."""

import asyncio
import time


class Sleeper:
    def select(self, timeout):
        if timeout is None:
            raise RuntimeError("the step awaits something that nothing can finish")
        if timeout:
            time.sleep(timeout)
        return []


class Loop(asyncio.BaseEventLoop):
    _selector = Sleeper()

    def _process_events(self, events):
        pass

    def _write_to_self(self):
        pass

    def default_exception_handler(self, context):
        # `sys.exit` leaves its task unread, but is reported as the step's failure.
        if not isinstance(context.get("exception"), SystemExit):
            super().default_exception_handler(context)

    def run_in_executor(self, executor, function, *arguments):
        future = self.create_future()
        try:
            future.set_result(function(*arguments))
        except Exception as error:  # noqa: BLE001 - the future carries it
            future.set_exception(error)
        return future


LOOP = Loop()
asyncio.new_event_loop = asyncio.events.new_event_loop = Loop


def drive(coroutine):
    """Most steps never suspend, so the task starts eagerly and the loop turns only if it must."""
    asyncio._set_running_loop(LOOP)
    LOOP._thread_id = 0
    try:
        task = asyncio.Task(coroutine, loop=LOOP, eager_start=True)
    finally:
        LOOP._thread_id = None
        asyncio._set_running_loop(None)
    return task.result() if task.done() else LOOP.run_until_complete(task)
