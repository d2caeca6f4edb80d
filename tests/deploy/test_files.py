"""The files against the schemas that their tools publish."""

import json
from importlib.metadata import distribution

import jsonschema
import kubernetes_validate
import pytest
import yaml
from dask.utils import parse_bytes
from dockerfile_parse import DockerfileParser

from tests.engine.processes import ROOT

DEPLOY = ROOT / "deploy"
_CRDS = "dask_kubernetes/operator/deployment/helm/dask-kubernetes-operator/crds"
_COMPOSE = "check_jsonschema/builtin_schemas/vendor/compose-spec.json"


def documents(name):
    return list(yaml.safe_load_all((DEPLOY / name).read_text()))


def shipped(package, path):
    return distribution(package).locate_file(path).read_text()


def closed(schema):
    """Kubernetes drops unknown keys silently. Here a misspelt one is an error."""
    if not isinstance(schema, dict):
        return schema
    schema = {key: closed(part) for key, part in schema.items()}
    is_object = schema.get("type") == "object" and "properties" in schema
    return {"additionalProperties": False, **schema} if is_object else schema


@pytest.mark.parametrize("name", ["compose.yaml", "compose.tls.yaml"])
def test_compose_files_fit_the_specification_and_publish_on_loopback_only(name):
    (compose,) = documents(name)
    jsonschema.validate(compose, json.loads(shipped("check-jsonschema", _COMPOSE)))
    for service in compose["services"].values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))


@pytest.mark.parametrize("name", ["cluster", "job"])
def test_manifests_fit_the_operators_definitions(name):
    resource = documents(f"kubernetes/{name}.yaml")[-1]
    text = shipped("dask-kubernetes", f"{_CRDS}/dask{name}.yaml")
    definition = yaml.load(text, yaml.CSafeLoader)["spec"]
    (version,) = definition["versions"]
    assert resource["apiVersion"] == f"{definition['group']}/{version['name']}"
    assert resource["kind"] == definition["names"]["kind"]
    schema = closed(version["schema"]["openAPIV3Schema"]["properties"]["spec"])
    jsonschema.Draft4Validator(schema).validate(resource["spec"])
    cluster = resource["spec"]["cluster"]["spec"] if name == "job" else resource["spec"]
    selector = cluster["scheduler"]["service"]["selector"]
    assert selector["dask.org/cluster-name"] == resource["metadata"]["name"]
    (worker,) = cluster["worker"]["spec"]["containers"]
    own_limit = parse_bytes(worker["args"][worker["args"].index("--memory-limit") + 1])
    assert parse_bytes(worker["resources"]["limits"]["memory"]) > 2 * own_limit


@pytest.mark.parametrize("version", ["1.28", "1.37"])
def test_the_other_resources_fit_the_definitions_of_kubernetes(version):
    study, job = documents("kubernetes/job.yaml")
    claim, policy = documents("kubernetes/shared.yaml")
    for resource in (study, claim, policy):
        kubernetes_validate.validate(resource, version, strict=True)
    data, settings = job["spec"]["job"]["spec"]["volumes"]
    assert data["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]
    assert settings["configMap"]["name"] == study["metadata"]["name"]


def test_the_image_copies_what_exists_and_does_not_run_as_root():
    with (DEPLOY / "Dockerfile").open("rb") as file:
        steps = [(s["instruction"], s["value"]) for s in DockerfileParser(fileobj=file).structure]
    copied = {path for step, value in steps if step == "COPY" for path in value.split()[:-1]}
    admitted = (DEPLOY / "Dockerfile.dockerignore").read_text().split()
    assert all((ROOT / path).exists() and f"!{path}" in admitted for path in copied)
    assert {("ARG", "UID=1000"), ("USER", "$UID")} <= set(steps)
