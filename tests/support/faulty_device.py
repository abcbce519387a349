"""A fake analysis subprocess. `FAULTS` lists the indices of the calls that raise DeviceError."""

import os

from analysis.core.errors import DeviceError
from mediaindex.subprocesses.rpc_server import RpcServer


class FaultyDevice(RpcServer):
    def translate_error(self, error):
        return error

    def load(self, settings, device):
        self.device = device
        self.record_call("load")

    def extract(self, *args):
        self.record_call("extract")
        return self.device

    def record_call(self, method):
        with open(os.environ["CALL_LOG"], "a+") as log:  # noqa: PTH123
            log.seek(0)
            call_index = len(log.readlines())
            print(method, self.device, os.getpid(), file=log)
        if str(call_index) in os.environ["FAULTS"].split():
            raise DeviceError("CUDA out of memory")


if __name__ == "__main__":
    FaultyDevice.serve()
