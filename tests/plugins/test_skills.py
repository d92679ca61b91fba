import re

import pytest

from sixgate.gateway import ConfigError


def write(folder, name, text):
    (folder / "skills" / name).mkdir(parents=True)
    (folder / "skills" / name / "SKILL.md").write_bytes(text.encode())


async def test_skills_are_listed_read_on_demand_and_held_to_permissions(bot, tmp_path, caplog):
    write(
        tmp_path,
        "tides",
        "\ufeff---\r\nname: tides\r\ndescription: Use when: asked of tides\r\nextra: 1\r\n---\r\nSee table.md",
    )
    write(tmp_path, "payroll", "---\nname: payroll\ndescription: >\n  Pay\n  people\n---\nSecret steps")
    write(tmp_path, "misnamed", "---\nname: other\ndescription: x\n---\n")
    write(tmp_path, "bare", "Just text")
    (tmp_path / "skills/tides/table.md").write_text("High at noon")
    bot.config = "skills.folders = ['skills']\npermissions.levels.user.deny_tools = ['skill::payroll']"
    async with bot.running():
        assert (await bot.use("read_skill", name="tides")).text == "See table.md"
        assert bot.model.requests[0].system.endswith(":\n- tides: Use when: asked of tides")
        assert (await bot.use("read_skill", name="tides", file="table.md")).text == "High at noon"
        assert (await bot.use("read_skill", name="tides", file="../payroll/SKILL.md")).failed
        assert (await bot.use("read_skill", name="payroll")).failed
        assert (await bot.use("read_skill", "owner", name="payroll")).text == "Secret steps"
    assert re.findall(r"(\w+)/SKILL.md: (\S+ \w+)", caplog.text) == [("bare", "it does"), ("misnamed", "`name` must")]


async def test_a_skill_in_a_category_folder_loads(bot, tmp_path):
    write(tmp_path, "sea/north/tides", "---\nname: tides\ndescription: Tides\n---\nHigh at noon")
    bot.config = "skills.folders = ['skills']"
    async with bot.running():
        assert (await bot.use("read_skill", name="tides")).text == "High at noon"


async def test_a_skill_with_a_long_description_loads(bot, tmp_path):
    write(tmp_path, "tides", f"---\nname: tides\ndescription: {'Tides. ' * 200}End\n---\nHigh at noon")
    bot.config = "skills.folders = ['skills']"
    async with bot.running():
        await bot.ask("Hi")
    assert bot.model.requests[0].system.endswith("Tides. End")


async def test_whatever_is_not_used_is_named_in_the_log_and_the_status(bot, tmp_path, caplog):
    write(tmp_path, "bare", "Just text")
    (tmp_path / "skills/loose.md").write_text("Steps")
    (tmp_path / "skills/loop").symlink_to(tmp_path / "skills")
    bot.config = "skills.folders = ['skills']"
    async with bot.running():
        status = await bot.admin("knowledge status")
    for text in (status, caplog.text):
        assert "SKILL.md: it does not start with front matter" in text
        assert "loose.md: it is in no folder that has a SKILL.md" in text


@pytest.mark.parametrize(
    "setting",
    [
        "permissions.levels.user.deny_tools = ['skill::payrol']",
        "agents.default.tools = ['skill::payrol']",
        "approvals.rules = [{ decision = 'deny', tools = ['skill::payroll'] }]",
    ],
)
async def test_a_skill_pattern_that_has_no_effect_is_a_config_error(bot, tmp_path, setting):
    write(tmp_path, "payroll", "---\ndescription: Pay\n---\nSteps")
    bot.config = f"skills.folders = ['skills']\n{setting}"
    with pytest.raises(ConfigError, match=r"`skill::payroll?` matches no tool"):
        bot.build()
