"""Kubernetes manifests: unsafe or unreliable pods, and resources that are defined twice."""

from collections.abc import Iterator
from posixpath import join, normpath, split
from typing import Any

FILES = ["*.yaml", "*.yml"]

Json = dict[str, Any]
At = list[str | int]

TEMPLATE: At = ["spec", "template"]
# Where each kind of workload keeps its pod.
PODS: dict[str, At] = {
    **dict.fromkeys(["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"], TEMPLATE),
    "CronJob": ["spec", "jobTemplate", *TEMPLATE],
    "PodTemplate": ["template"],
    "Pod": [],
}
# Kubernetes reads YAML 1.1, in which these strings are true too.
TRUE = (True, "yes", "Yes", "YES", "on", "On", "ON", "y", "Y")


def get(value: Any, *path: str | int, of: type = object) -> Any:
    """What is at `path`; or an empty `of`, if it is of another type."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, of) else of()


def resources(data: Any, at: At) -> Iterator[tuple[str, Json, At]]:
    kind = get(data, "kind", of=str)
    if kind.endswith("List") and get(data, "items"):
        for index, item in enumerate(get(data, "items", of=list)):
            yield from resources(item, [*at, "items", index])
    elif kind and (version := get(data, "apiVersion", of=str)):
        # A custom resource may have the name of a built-in kind, so it keeps its group.
        group = version.rpartition("/")[0]
        yield f"{kind}.{group}" if "." in group else kind, data, at


def is_patch(kind: str, data: Json) -> bool:
    """Kustomize's patches leave out what is required, and what else they lack may be in their base."""
    return kind in ("Deployment", "StatefulSet", "DaemonSet") and not get(data, "spec", "selector")


def finding(rule: str, at: At, message: str, severity: str = "warning") -> Json:
    return {"rule": rule, "at": at, "message": message, "severity": severity}


def validate(doc: Json, params: Json) -> Iterator[Json]:
    for kind, data, top in resources(doc["data"], []):
        if kind not in PODS:
            continue
        pod, at = get(data, *PODS[kind], "spec"), [*top, *PODS[kind], "spec"]
        for key in ("hostNetwork", "hostPID", "hostIPC"):
            if get(pod, key) in TRUE:
                yield finding("host-namespace", [*at, key], f"`{key}` shares a namespace with the node")
        for index, volume in enumerate(get(pod, "volumes", of=list)):
            if path := get(volume, "hostPath", "path"):
                yield finding("host-path", [*at, "volumes", index, "hostPath"], f"this mounts the node's `{path}`")
        if get(pod, "securityContext", "runAsUser") == 0:
            yield finding("root", [*at, "securityContext", "runAsUser"], "the pod runs as root")
        limited = is_patch(kind, data) or get(pod, "resources", "limits", "memory")
        for key in ("initContainers", "containers", "ephemeralContainers"):
            for index, each in enumerate(get(pod, key, of=list)):
                here, name = [*at, key, index], f"container `{get(each, 'name')}`"
                if get(each, "securityContext", "privileged") in TRUE:
                    place = [*here, "securityContext", "privileged"]
                    yield finding(
                        "privileged", place, f"{name} is privileged; add only the capabilities it needs", "error"
                    )
                if get(each, "securityContext", "runAsUser") == 0:
                    yield finding("root", [*here, "securityContext", "runAsUser"], f"{name} runs as root")
                if image := get(each, "image", of=str):
                    yield from check_image(image, [*here, "image"], params.get("registries"))
                    if key == "containers" and not limited and not get(each, "resources", "limits", "memory"):
                        yield finding("resource-limits", here, f"{name} has no `resources.limits.memory`")


def check_image(image: str, at: At, registries: list[str] | str | None) -> Iterator[Json]:
    if any(mark in image for mark in "${<") or image.startswith("ko://"):
        return  # Some tool fills it in.
    if "@" not in image and image.rpartition("/")[2].partition(":")[2] in ("", "latest"):
        yield finding("image-tag", at, f"`{image}` can change under you; give a version or a digest")
    if registries:
        allowed = [registries] if isinstance(registries, str) else registries
        host, slash, _ = image.partition("/")
        has_host = slash and ("." in host or ":" in host or host == "localhost")
        whole = image if has_host else f"docker.io/{'' if slash else 'library/'}{image}"
        if not any(whole.startswith(f"{prefix.rstrip('/')}/") for prefix in allowed):
            yield finding("registry", at, f"`{image}` is not from {' or '.join(allowed)}", "error")


def validate_all(docs: list[Json]) -> Iterator[Json]:
    """Files that share a folder are often alternatives, so only those that are applied together are compared."""
    files: dict[str, list[Json]] = {}
    for doc in docs:
        files.setdefault(normpath(doc["path"]), []).append(doc)
    for path, own in files.items():
        yield from duplicates(own, within_file=True)
        folder, name = split(path)
        if name in ("kustomization.yaml", "kustomization.yml"):
            paths = [normpath(join(folder, str(entry))) for entry in get(own[0]["data"], "resources", of=list)]
            yield from duplicates([doc for each in paths for doc in files.get(each, [])], within_file=False)


def duplicates(docs: list[Json], within_file: bool) -> Iterator[Json]:
    seen: dict[tuple[str, ...], str] = {}
    for doc in docs:
        for kind, data, at in resources(doc["data"], []):
            name = get(data, "metadata", "name", of=str)
            key = (kind, get(data, "metadata", "namespace", of=str), name)
            if name and key in seen and (seen[key] == doc["path"]) == within_file and not is_patch(kind, data):
                message = f"{kind} `{name}` is already defined in {'this file' if within_file else seen[key]}"
                place = {"path": doc["path"], "index": doc["index"]}
                yield finding("duplicate-resource", [*at, "metadata", "name"], message, "error") | place
            seen.setdefault(key, doc["path"])
