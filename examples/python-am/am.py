"""An ApplicationMaster in Python, which runs one command in COUNT containers.

It needs only gRPC and the code generated from Heddle's .proto files. See job.yaml to run it.

    am.py COUNT COMMAND [ARG...]
"""

import os
import sys
import threading
import time
from pathlib import Path

import grpc
from heddle.v1 import application_master_pb2 as master
from heddle.v1 import common_pb2 as common
from heddle.v1 import container_manager_pb2 as manager
from heddle.v1.application_master_pb2_grpc import ApplicationMasterServiceStub
from heddle.v1.container_manager_pb2_grpc import ContainerManagerServiceStub

SIZE = common.Resource(memory_mb=128, vcores=1)
CALL_TIMEOUT_S = 10
OUTAGE_TIMEOUT_S = 15 * 60
PAUSE_S = 0.2
TRANSIENT = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
LAPSED_GRANT = ("STALE_GRANT", "TOKEN_EXPIRED", "UNAVAILABLE")
BLAMELESS = (-100, -101, -102, -106)


class Failure(Exception):
    """The application cannot succeed."""


def connect(address):
    # gRPC's own pause between dials grows to two minutes, far longer than a restart takes.
    options = [("grpc.max_reconnect_backoff_ms", 1000)]
    if ca_file := os.environ.get("HEDDLE_CA_FILE"):
        credentials = grpc.ssl_channel_credentials(Path(ca_file).read_bytes())
        return grpc.secure_channel(address, credentials, options)
    return grpc.insecure_channel(address, options)


def bearer(token):
    return [("authorization", f"Bearer {token}")]


def reason_of(error):
    return dict(error.trailing_metadata() or ()).get("heddle-reason")


class ResourceManager:
    """Makes calls that outlast a restart of the ResourceManager, and listens to its doorbell."""

    def __init__(self):
        addresses = os.environ["HEDDLE_RM_ADDRESSES"].split(",")
        self.stubs = [ApplicationMasterServiceStub(connect(address)) for address in addresses]
        self.metadata = bearer(Path(os.environ["HEDDLE_TOKEN_FILE"]).read_text().strip())
        self.epoch = 0
        self.doorbell = threading.Event()
        threading.Thread(target=self.watch, daemon=True).start()

    def call(self, method, request):
        """Repeats the request, unchanged, at each address in turn until one answers."""
        give_up_at = time.monotonic() + OUTAGE_TIMEOUT_S
        while time.monotonic() < give_up_at:
            try:
                send = getattr(self.stubs[0], method)
                reply = send(request, metadata=self.metadata, timeout=CALL_TIMEOUT_S)
                epoch = getattr(reply, "epoch", self.epoch)
                if epoch >= self.epoch:
                    self.epoch = epoch
                    return reply
            except grpc.RpcError as error:
                if error.code() not in TRANSIENT:
                    raise
            self.stubs = self.stubs[1:] + self.stubs[:1]
            time.sleep(PAUSE_S)
        sys.exit(f"No ResourceManager has answered for {OUTAGE_TIMEOUT_S} s.")

    def watch(self):
        while True:
            try:
                for _ in self.stubs[0].Watch(master.WatchRequest(), metadata=self.metadata):
                    self.doorbell.set()
            except grpc.RpcError:
                self.doorbell.set()  # The next Allocate finds out what is wrong.
            time.sleep(PAUSE_S)


class Master:
    def __init__(self, count, command):
        self.rm = ResourceManager()
        self.count = count
        self.command = command
        self.waiting = list(range(count))
        self.succeeded = 0
        # By container id, until its completion: the node of every grant, and the task of those
        # that run one. The others are being given back.
        self.granted = {}
        self.tasks = {}
        self.nm_tokens = {}
        self.nodes = {}
        self.register()

    def register(self):
        known = [
            master.KnownContainer(container_id=container_id, node_id=node_id)
            for container_id, node_id in self.granted.items()
        ]
        request = master.RegisterApplicationMasterRequest(known_containers=known)
        reply = self.rm.call("RegisterApplicationMaster", request)
        self.heartbeat_s = reply.heartbeat_interval_ms / 1000
        self.response_id = 0
        print(f"Registered in epoch {reply.epoch} with {len(known)} containers.", file=sys.stderr)

    def call(self, method, make_request):
        while True:
            try:
                return self.rm.call(method, make_request())
            except grpc.RpcError as error:
                if reason_of(error) != "NOT_REGISTERED":
                    raise
                self.register()

    def allocate_request(self):
        # Each request says all that is wanted, so a restarted ResourceManager needs nothing more.
        row = master.ResourceRequest(
            resource_name="*", capability=SIZE, num_containers=len(self.waiting)
        )
        return master.AllocateRequest(
            response_id=self.response_id,
            progress=self.succeeded / self.count,
            ask=[row],
            release=self.granted.keys() - self.tasks.keys(),
        )

    def run(self):
        while self.succeeded < self.count:
            # Cleared before the call, so that a ring during it is not lost.
            self.rm.doorbell.clear()
            reply = self.call("Allocate", self.allocate_request)
            self.response_id = reply.response_id
            self.nm_tokens.update({each.node_id: each.token for each in reply.nm_tokens})
            for container in reply.allocated_containers:
                self.on_grant(container)
            for status in reply.completed_container_statuses:
                self.on_completion(status)
            # News may have changed what is wanted, which the next call should say at once.
            if not (reply.allocated_containers or reply.completed_container_statuses):
                self.rm.doorbell.wait(self.heartbeat_s)

    def on_grant(self, container):
        self.granted[container.id] = container.node_id
        if self.waiting and self.start(container, self.waiting[0]):
            self.tasks[container.id] = self.waiting.pop(0)

    def start(self, container, index):
        """Returns False if another grant may fare better."""
        if container.node_id not in self.nodes:
            self.nodes[container.node_id] = ContainerManagerServiceStub(connect(container.node_id))
        start = manager.StartContainerRequest(
            container_id=container.id,
            container_token=container.container_token,
            container_launch_context=common.ContainerLaunchContext(
                command=self.command, environment={"INDEX": str(index)}
            ),
        )
        try:
            reply = self.nodes[container.node_id].StartContainers(
                manager.StartContainersRequest(start_container_requests=[start]),
                metadata=bearer(self.nm_tokens[container.node_id]),
                timeout=CALL_TIMEOUT_S,
            )
            if not reply.failed_requests:
                return True
            if reply.failed_requests[0].reason not in LAPSED_GRANT:
                raise Failure(reply.failed_requests[0].message)
        except grpc.RpcError as error:
            if error.code() not in TRANSIENT:
                raise
        time.sleep(PAUSE_S)  # The node may be granted again before it is back.
        return False

    def on_completion(self, status):
        node_id = self.granted.pop(status.container_id, None)
        index = self.tasks.pop(status.container_id, None)
        if index is None:
            return
        if status.exit_status == 0:
            self.succeeded += 1
            print(f"Task {index} succeeded on {node_id}.", flush=True)
        elif status.exit_status in BLAMELESS:
            self.waiting.append(index)
        else:
            raise Failure(f"Task {index} ended with {status.exit_status}. {status.diagnostics}")

    def finish(self, status, diagnostics):
        request = master.FinishApplicationMasterRequest(
            final_application_status=status, diagnostics=diagnostics
        )
        self.call("FinishApplicationMaster", lambda: request)


def main(count, command):
    am = Master(count, command)
    # Without a verdict, the cluster would take a failure for a crash and start another attempt.
    try:
        am.run()
    except Failure as failure:
        am.finish(common.FINAL_APPLICATION_STATUS_FAILED, str(failure))
    except grpc.RpcError as refusal:
        am.finish(common.FINAL_APPLICATION_STATUS_FAILED, refusal.details())
    else:
        am.finish(common.FINAL_APPLICATION_STATUS_SUCCEEDED, f"All {count} tasks succeeded.")


if __name__ == "__main__":
    if len(sys.argv) < 3 or not sys.argv[1].isdecimal():
        sys.exit("Usage: am.py COUNT COMMAND [ARG...]")
    try:
        main(int(sys.argv[1]), sys.argv[2:])
    except grpc.RpcError as error:
        sys.exit(error.details())
