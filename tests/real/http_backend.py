"""Terraform's http backend over a local file. It lets a test act at an exact point of a locked write."""

from tests.support.loopback import Loopback, Response


class HttpBackend(Loopback):
    def __init__(self, root):
        self.file = root.path.with_suffix(".tfstate")
        self.file.write_bytes(root.state_bytes())
        self.lock = None
        self.writable = True
        self.on_step = lambda step: None

    def adopt(self, root):
        """Leave a fresh checkout whose state is here. `reconciler` watches the file."""
        for local in root.path.glob("terraform.tfstate*"):
            local.unlink()
        root.state_file = self.file
        root.write("backend.tf", 'terraform {\n  backend "http" {}\n}\n')
        root.uninitialise()

    @property
    def settings(self):
        addresses = {"address": "state", "lock_address": "lock", "unlock_address": "unlock"}
        fixed = {"lock_method": "POST", "unlock_method": "POST", "retry_max": 0}
        return {key: f"{self.url}/{path}" for key, path in addresses.items()} | fixed

    def respond(self, request):
        step = request.path.partition("?")[0].strip("/")
        if step == "state":
            step = "write" if request.method == "POST" else "locked read" if self.lock else "read"
        self.on_step(step)
        if step == "lock" and self.lock:
            return Response(423, self.lock)
        if step in ("lock", "unlock"):
            self.lock = request.body if step == "lock" else None
        elif step != "write":
            return Response(200, self.file.read_bytes())
        elif self.writable:
            self.file.write_bytes(request.body)
        else:
            return Response(403)
        return Response()
