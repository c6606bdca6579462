"""The chart, as Helm renders it and a real API server judges it."""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml

from support.containers import CHART, DEPLOY, REPLICAS, SITE, instructions, rendered
from support.services import kubernetes

pytestmark = pytest.mark.kubernetes

PEERS = [{"namespaceSelector": {"matchLabels": {"team": "doors"}}}]
PLACES = {
    "nodeSelector": {"pool": "faces"},
    "tolerations": [{"key": "dedicated", "operator": "Exists"}],
    "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}},
}
SHAPES = {
    "one pod": {},
    "replicas": REPLICAS,
    "one pod with cameras": SITE,
    "replicas with cameras": REPLICAS | SITE,
    "one pod with its own objects": {
        "keys": {"existingSecret": "123"},
        "tls": {"existingSecret": "issued"},
        "persistence": {"existingClaim": "gallery"},
        "calibrations": {"existingConfigMap": "tables"},
        "networkPolicy": {"clients": []},
    },
    "everything else": {
        **PLACES,
        "image": {"repository": "registry.example:5000/faces", "tag": "1", "pullSecrets": ["pull"]},
        "replicas": 3,
        "tls": {"enabled": False},
        "postgres": {"existingSecret": "database", "secretKey": "uri"},
        "env": {"FACEWIRE_PLUGIN_SETTINGS": "a.b='c: \"d\"'", "FLAG": True, "BYTES": 50_000_000},
        "envFrom": [{"secretRef": {"name": "plugin"}}],
        "extraVolumes": [{"name": "ca", "configMap": {"name": "ca"}}],
        "extraVolumeMounts": [{"name": "ca", "mountPath": "/ca"}],
        "service": {"type": "LoadBalancer", "port": 443, "annotations": {"internal": "true"}},
        "http": {"enabled": True, "port": 80, "hosts": ["faces.example.com", "faces:8443"]},
        "disruptionBudget": {"maxUnavailable": "30%"},
        "networkPolicy": {"scrapers": PEERS, "extraEgress": [{"to": PEERS}]},
        "podLabels": {"team": "faces", "app.kubernetes.io/name": "other"},
        "podAnnotations": {"prometheus.io/scrape": "false"},
        "triton": {
            **PLACES,
            "enabled": True,
            "tls": {"existingSecret": "123"},
            "replicas": 2,
            "previousImage": "old",
            "runtimeClassName": "nvidia",
        },
    },
}
APPLY = "kubectl", "apply", "--dry-run=server", "--warnings-as-errors", "--filename=-"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with kubernetes.server(tmp_path_factory.mktemp("kubernetes")) as cluster:
        yield cluster


def engine_env(objects, workload=("Deployment", "facewire")):
    (container,) = objects[workload]["spec"]["template"]["spec"]["containers"]
    return {entry["name"]: entry.get("value", entry.get("valueFrom")) for entry in container["env"]}


@pytest.mark.parametrize("shape", SHAPES)
def test_it_passes_the_api_server_under_restricted(cluster, shape):
    cluster.run(*APPLY, input=yaml.safe_dump_all(rendered(cluster, SHAPES[shape]).values()))


def test_the_api_server_refuses_a_pod_that_is_not_restricted(cluster):
    deployment = rendered(cluster, {})["Deployment", "facewire"]
    del deployment["spec"]["template"]["spec"]["securityContext"]
    done = cluster.attempt(*APPLY, input=json.dumps(deployment))
    assert done.returncode
    assert "PodSecurity" in done.stderr


def test_an_upgrade_keeps_the_keys_and_removal_keeps_the_gallery(cluster):
    def secrets():
        listed = cluster.run(
            "kubectl", "get", "secrets", "-l", "app.kubernetes.io/name=facewire", "-o", "json"
        )
        return [secret["data"] for secret in json.loads(listed)["items"]]

    release = "a-release-whose-name-is-as-long-as-helm-will-take-one"
    cluster.run("helm", "install", release, CHART)
    first = secrets()
    cluster.run("helm", "upgrade", release, CHART, "--values", CHART / "values-replicas.yaml")
    assert len(first) == 2
    assert [secret for secret in secrets() if secret in first] == first
    second = secrets()
    cluster.run("helm", "upgrade", release, CHART, "--values", CHART / "values-replicas.yaml")
    assert secrets() == second
    cluster.run("helm", "uninstall", release)
    assert release in cluster.run("kubectl", "get", "persistentvolumeclaims")


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"replicas": 2}, "SQLite"),
        ({"autoscaling": {"enabled": True}}, "SQLite"),
        ({"replicas": 2, "triton": {"enabled": True}}, "SQLite"),
        ({**REPLICAS, "env": {"FACEWIRE_STORE": "/tmp/gallery.db"}}, "FACEWIRE_STORE"),
        ({"env": {"FACEWIRE_INSECURE": "1"}}, "FACEWIRE_INSECURE"),
        ({**REPLICAS, "autoscaling": {"enabled": True, "minReplicas": 20}}, "minReplicas"),
        ({**REPLICAS, "env": {"FACEWIRE_CAMERAS": "door=rtsp://door"}}, "FACEWIRE_CAMERAS"),
        (SITE | {"networkPolicy": {}}, "extraEgress"),
        (SITE | {"visits": {}}, "visits.collection"),
        (SITE | {"cameras": {"names": ["door"]}}, "cameras.existingSecret"),
        ({"replicaCount": 2}, "replicaCount"),
        ({"tls": {"enabled": "no"}}, "enabled"),
    ],
)
def test_values_that_cannot_work_are_refused(cluster, values, complaint):
    done = cluster.attempt("helm", "template", CHART, "--values=-", input=json.dumps(values))
    assert done.returncode
    assert complaint in done.stderr


@pytest.mark.parametrize("shape", ["one pod", "replicas"])
def test_it_is_closed_by_default(cluster, shape):
    objects = rendered(cluster, SHAPES[shape])
    env = engine_env(objects)
    assert "secretKeyRef" in env["FACEWIRE_API_KEY"]
    assert "FACEWIRE_TLS_KEY" in env
    assert not {"FACEWIRE_INSECURE", "FACEWIRE_HTTP"} & env.keys()
    assert objects["Service", "facewire"]["spec"]["type"] == "ClusterIP"
    for name in [name for kind, name in objects if kind == "Deployment"]:
        template, policy = (
            objects["Deployment", name]["spec"]["template"],
            objects["NetworkPolicy", name]["spec"],
        )
        assert policy["podSelector"]["matchLabels"].items() <= template["metadata"]["labels"].items()
        assert all(rule["from"] for rule in policy["ingress"])
        assert all(rule.get("to") or rule["ports"][0]["port"] == 53 for rule in policy.get("egress", ()))
        assert (
            template["spec"]["enableServiceLinks"]
            is template["spec"]["automountServiceAccountToken"]
            is False
        )


def test_http_is_served_by_the_engines_and_reaches_their_clients(cluster):
    objects = rendered(
        cluster, REPLICAS | SITE | {"http": {"enabled": True, "port": 443, "hosts": ["a", "b:1"]}}
    )
    env, (_, port) = engine_env(objects), objects["Service", "facewire"]["spec"]["ports"]
    (container,) = objects["Deployment", "facewire"]["spec"]["template"]["spec"]["containers"]
    (number,) = (each["containerPort"] for each in container["ports"] if each["name"] == port["targetPort"])
    assert (env["FACEWIRE_HTTP"], env["FACEWIRE_HTTP_HOSTS"]) == (f"0.0.0.0:{number}", "a b:1")
    assert (port["port"], port["appProtocol"]) == (443, "https")
    assert {"port": number} in objects["NetworkPolicy", "facewire"]["spec"]["ingress"][0]["ports"]
    assert "FACEWIRE_HTTP" not in engine_env(objects, ("StatefulSet", "facewire-site"))


def test_no_clients_means_nobody_and_not_everybody(cluster):
    assert not rendered(cluster, {"networkPolicy": {"clients": []}})["NetworkPolicy", "facewire"]["spec"][
        "ingress"
    ]


def test_replicas_scale_spread_and_ask_for_a_gpu(cluster):
    objects = rendered(cluster, REPLICAS)
    assert {"HorizontalPodAutoscaler", "PodDisruptionBudget"} <= {kind for kind, _ in objects}
    assert "replicas" not in objects["Deployment", "facewire"]["spec"]
    assert "FACEWIRE_MAX_CONNECTION_AGE" in engine_env(objects)
    pod = objects["Deployment", "facewire-triton"]["spec"]["template"]["spec"]
    assert pod["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == 1
    assert "--cpu" not in pod["initContainers"][0]["args"]


@pytest.mark.parametrize("tls", [True, False])
def test_triton_and_its_engines_agree_on_tls_which_is_the_default(cluster, tls):
    objects = rendered(cluster, {"triton": {"enabled": True} | ({} if tls else {"tls": {"enabled": False}})})
    (triton,) = objects["Deployment", "facewire-triton"]["spec"]["template"]["spec"]["containers"]
    assert (
        ("--grpc-use-ssl=true" in triton["args"]) == ("FACEWIRE_TRITON_TLS_CA" in engine_env(objects)) == tls
    )
    assert (("Secret", "facewire-triton-tls") in objects) == tls


@pytest.mark.parametrize("more", [REPLICAS, {"postgres": REPLICAS["postgres"]}], ids=["several", "rolling"])
def test_one_pod_owns_the_cameras_and_receivers(cluster, more):
    objects, site = rendered(cluster, more | SITE), ("StatefulSet", "facewire-site")
    own, engines = engine_env(objects, site), engine_env(objects)
    assert objects[site]["spec"]["replicas"] == 1
    assert own["CAMERA_URL_0"] == {"secretKeyRef": {"name": "cameras", "key": "door"}}
    assert {"FACEWIRE_CAMERAS", "FACEWIRE_WEBHOOK", "FACEWIRE_MQTT"} <= own.keys() - engines.keys()
    assert own["FACEWIRE_RECORD"] == engines["FACEWIRE_RECORD"] == "true"
    labels = objects[site]["spec"]["template"]["metadata"]["labels"]
    assert not objects["Service", "facewire"]["spec"]["selector"].items() <= labels.items()
    policy = objects["NetworkPolicy", "facewire-site"]["spec"]
    assert policy["podSelector"]["matchLabels"].items() <= labels.items()
    assert not policy["ingress"]
    assert SITE["networkPolicy"]["extraEgress"][0] in policy["egress"]
    if "triton" in more:
        callers = objects["NetworkPolicy", "facewire-triton"]["spec"]["ingress"][0]["from"]
        assert {"podSelector": policy["podSelector"]} in callers


def test_variables_arrive_as_they_were_written(cluster):
    env = engine_env(rendered(cluster, SHAPES["everything else"]))
    assert (env["FLAG"], env["BYTES"], env["FACEWIRE_PLUGIN_SETTINGS"]) == (
        "true",
        "50000000",
        "a.b='c: \"d\"'",
    )


def test_the_chart_is_for_this_version():
    assert version("facewire").startswith(yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"])


@pytest.mark.parametrize("dockerfile", ["Dockerfile", "derived.Dockerfile"])
def test_the_images_are_linted_and_not_root(dockerfile):
    subprocess.run([Path(sys.executable).with_name("hadolint"), DEPLOY / dockerfile], check=True)
    assert instructions(dockerfile, "USER")[-1] == "10001:10001"
