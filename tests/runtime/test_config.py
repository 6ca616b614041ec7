import re
from pathlib import Path

import pytest

import facelatch.home
from facelatch.config import Config, open_home, parse_config
from facelatch.home import Home

LOCK = '[lock]\nchip = "c"\nline = 17\nrelease_level = "high"\n'
MQTT = '[mqtt]\nurl = "mqtts://broker.example"\n'
DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[mqtt]\nulr = "mqtts://broker.example"', "unknown key mqtt.ulr: did you mean url?"),
        ('[dor]\nid = "front"', "unknown key dor: did you mean door?"),
        ('[inputs]\nchip = "c"\nexit = {lien = 4}', "inputs.exit.lien: did you mean line?"),
        ('door = "front"', "door must be a section"),
        ("[door]\nid = front", "not valid TOML"),
        ('[door]\nid = "a"\nid = "b"', "not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ('[door]\nid = "front/#"', "door.id"),
        ('[door]\nid = ""', "door.id"),
        ('[camera]\nsource = "kinect"', 'camera.source: give "realsense"'),
        ("[recognition]\nstranger_chance = 1", "recognition.stranger_chance"),
        ("[recognition]\nstranger_chance = nan", "recognition.stranger_chance"),
        ('[mqtt]\nurl = "mqtt://broker.example"', "allow_plaintext"),
        ('[mqtt]\nurl = "mqtt://127.0.0.1.example"', "allow_plaintext"),
        ('[mqtt]\nurl = "broker.example"', "mqtts://HOST"),
        ('[mqtt]\nurl = "mqtts://broker.example:99999"', "mqtt.url"),
        ('[mqtt]\nurl = "mqtts://door:hunter2@broker.example"', "mqtt.username"),
        (MQTT + 'password = "hunter2"', "needs a username"),
        ('[lock]\nchip = "c"\nline = 17', "lock.release_level is missing"),
        (LOCK + '[osdp]\nrole = "reader"\nport = "p"', "remove [lock]"),
        (LOCK + '[signals]\nchip = "c"\nred = 17\non_level = "high"', "line 17 of c"),
        ('[rules]\nmode = "card-and-face"', "needs [osdp]"),
        ("v = 2", "v: it should be 1"),
        ("#" * 1_000_001, "larger than the limit"),
    ],
    ids=lambda value: value[:40],
)
def test_a_faulty_config_is_named_in_one_line(home, refusal, text, said):
    home.config.write_text(text)
    complaint = refusal("people", "add", "member-1")
    assert said in complaint
    assert "hunter2" not in complaint


def test_a_config_saved_on_windows_reads_the_same(home):
    text = '[door]\nid = "front"  # Tür\n' + MQTT
    home.config.write_text(text, "utf-8-sig", newline="\r\n")
    assert open_home()[1] == parse_config(text, home) != Config()


def test_a_config_in_utf_16_says_how_to_save_it(home, refusal):
    home.config.write_text(MQTT, "utf-16")
    assert "save it as UTF-8" in refusal("people", "list")


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1:1884", "[::1]"])
def test_plain_mqtt_needs_no_switch_on_loopback(home, host):
    assert not parse_config(f'[mqtt]\nurl = "mqtt://{host}"', home).mqtt.tls


def test_relative_paths_start_at_the_home(home):
    config = parse_config('[camera]\nsource = ["a", "/b"]', home)
    assert config.camera.source == (home.folder / "a", Path("/b"))


def test_the_home_is_the_option_else_the_variable_else_the_service_s(tmp_path, monkeypatch):
    monkeypatch.setenv("FACELATCH_HOME", str(tmp_path / "variable"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setattr(facelatch.home, "SERVICE_HOME", tmp_path / "service")
    assert Home.locate(tmp_path / "option").folder.name == "option"
    assert Home.locate().folder.name == "variable"
    monkeypatch.delenv("FACELATCH_HOME")
    assert Home.locate().folder == tmp_path / "data" / "facelatch"
    (tmp_path / "service").mkdir()
    assert Home.locate().folder.name == "service"


def test_someone_else_s_home_says_how_to_get_permission(refusal, monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)  # root, who runs CI, may read anything
    assert "sudo" in refusal("people", "list")


@pytest.mark.parametrize("place", [0, 1, 3])
def test_home_may_stand_anywhere_in_the_command(facelatch, tmp_path, place):
    words = ["people", "add", "member-1"]
    words[place:place] = ["--home", tmp_path / "other"]
    facelatch(*words)
    assert (tmp_path / "other" / "gallery.db").exists()


def test_the_manual_s_examples_are_valid_and_it_names_every_key(home):
    manual = (DOCS / "configuration.md").read_text("utf-8")
    examples = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    assert examples
    for example in examples:
        parse_config(example, home)
    keys = {
        key for part in Config.model_json_schema()["$defs"].values() for key in part["properties"]
    }
    assert {key for key in keys if f"`{key}`" not in manual} == set()
