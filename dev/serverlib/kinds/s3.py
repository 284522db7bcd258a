"""SeaweedFS as an S3 server, and rclone as a client that shares no code with quern."""

import json
import os
from pathlib import Path

from ..files import write
from ..install import conda_package
from ..processes import LOOPBACK, listens
from ..server import Server
from ..shell import Variables

ACCESS_KEY = "quern-access-key"
SECRET_KEY = "quern-secret-key"
REGION = "us-east-1"
BUCKET = "quern"
PARTS = ["master", "volume", "filer", "s3"]


class S3(Server):
    @classmethod
    def install(cls) -> tuple[Path, Path]:
        return conda_package("seaweedfs", "4.18") / "bin/weed", conda_package("rclone", "1.73.3") / "bin/rclone"

    def start(self) -> Variables:
        weed, rclone = self.install()
        for part in PARTS:
            self.expect_litter(part, Path(f"/tmp/seaweedfs-{part}-grpc-{self.port(f'{part}.grpc')}.sock"))
        self.spawn("weed", weed, "server", *self.options())
        self.wait_for("weed", lambda: listens(self.port("s3")))
        settings = self.settings(rclone)
        trial = f"s3:{BUCKET}/.started"
        self.run(rclone, "mkdir", f"s3:{BUCKET}", **settings)
        self.run(rclone, "copyto", "identities.json", trial, **settings)
        self.run(rclone, "deletefile", trial, **settings)
        return settings

    def options(self) -> list[str]:
        user = {
            "name": "quern",
            "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
            "actions": ["Admin", "Read", "Write", "List", "Tagging"],
        }
        write(self.folder / "identities.json", json.dumps({"identities": [user]}))
        (self.folder / "data").mkdir(exist_ok=True)
        return [
            "-dir=data",
            f"-ip={LOOPBACK}",
            f"-ip.bind={LOOPBACK}",
            *(f"-{part}.port={self.port(part)}" for part in PARTS),
            *(f"-{part}.port.grpc={self.port(f'{part}.grpc')}" for part in PARTS),
            "-master.telemetry=false",
            # Each bucket takes seven volumes at once. An empty volume takes no space.
            "-master.volumeSizeLimitMB=1024",
            "-volume.max=1000",
            "-volume.minFreeSpace=100MiB",
            "-filer.localSocket=filer.sock",
            "-s3",
            "-s3.config=identities.json",
            "-s3.localSocket=s3.sock",
            "-s3.port.iceberg=0",
            "-s3.allowDeleteBucketNotEmpty=false",
        ]

    def settings(self, rclone: Path) -> Variables:
        endpoint = f"http://{self.address('s3')}"
        return {
            "S3_URL": f"s3://{BUCKET}",
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": REGION,
            "RCLONE": rclone,
            "RCLONE_CONFIG": os.devnull,
            "RCLONE_CONFIG_S3_TYPE": "s3",
            "RCLONE_CONFIG_S3_PROVIDER": "SeaweedFS",
            "RCLONE_CONFIG_S3_ENDPOINT": endpoint,
            "RCLONE_CONFIG_S3_ACCESS_KEY_ID": ACCESS_KEY,
            "RCLONE_CONFIG_S3_SECRET_ACCESS_KEY": SECRET_KEY,
            "RCLONE_CONFIG_S3_REGION": REGION,
        }
