"""Imported only by the process that the workers are forked from."""

import signal

# A supervisor may send SIGTERM to every process of the service, which must still finish its work.
# This process ends by itself once the service and the workers have.
signal.signal(signal.SIGTERM, signal.SIG_IGN)
