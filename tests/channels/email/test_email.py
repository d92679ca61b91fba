"""The channel against Dovecot and a real SMTP server."""

import logging
import time
from functools import partial

import pytest
import trio
import trustme
from msgspec import structs

from sixgate.channels.email import receiving, smtp
from sixgate.channels.email.imap import Imap, connected
from sixgate.channels.email.settings import Server
from sixgate.channels.kit import Intake, PlatformError
from sixgate.gateway import DeliveryError, FatalError, File, Outgoing, SessionKey, StoreError, tool
from sixgate.gateway.testing import calls
from tests.mailservers import MailServers

ANN = SessionKey("email", "ann@example.com")


async def send(office, **fields):
    channel = office.bot.host.channels["email"]
    reply = Outgoing(**{"session": ANN, "text": "Hello", "id": "1"} | fields)
    [part] = channel.split(reply)
    return await channel.send(reply, part)


async def test_a_reply_is_threaded_and_goes_to_the_sender_alone(office):
    office.bot.model.will("It is **four**.")
    mail = office.mail("2 + 2?", "ANN@example.COM", Reply_To="eve@example.net", Cc="bob@example.com")
    async with office.running():
        sent = await office.ask(mail)
    assert sent.recipients == ["ann@example.com"]
    assert sent.text == "It is four.\n"
    assert "<strong>four</strong>" in sent.message.get_body(("html",)).get_content()
    assert sent.message["In-Reply-To"] == sent.message["References"] == mail["Message-ID"]
    assert (sent.message["Subject"], sent.message["Auto-Submitted"]) == ("Re: Plans", "auto-replied")


@pytest.mark.parametrize("form", ["plain", "html"])
async def test_outlooks_history_is_read_only_if_something_was_typed_into_it(office, form):
    office.bot.model.will("# Steps\n\n1. Open [the page](https://example.org/a).\n2. Which **number**?\n\n- a\n- b")
    heading = f"See below.\n\nFrom: {office.address}\nSent: Monday\nTo: Ann\nSubject: Re: Plans\n\n"
    async with office.running():
        first = (await office.ask(office.mail("Help"))).message
        above = heading.replace("\n", "<br>") if form == "html" else heading
        text = above + first.get_body((form,)).get_content()
        await office.ask(office.mail(text, under=first, subtype=form))
        assert office.prompt().endswith("See below.")
        await office.ask(office.mail(text.replace("?", "? 4711"), under=first, subtype=form))
        assert "4711" in office.prompt()


async def test_a_notice_with_a_long_first_line_is_sent(office):
    async with office.running():
        await send(office, text="word " * 40)
    assert office.sent[0].message["Subject"].strip() == "word " * 14 + "..."


async def test_a_question_below_a_command_is_not_dropped_in_silence(office):
    async with office.running():
        sent = await office.ask(office.mail("/new\n\nWhere is my parcel?"))
    assert "send the rest" in sent.text


async def test_a_greeting_below_a_command_gets_no_remark(office):
    async with office.running():
        sent = await office.ask(office.mail("/new\n\nThanks, Ann"))
    assert "send the rest" not in sent.text


async def test_idle_notices_mail_without_a_poll(office):
    office.configure("poll_seconds = 600")
    async with office.running():
        await office.ask(office.mail("One"))
        assert await office.ask(office.mail("Two"))


async def test_a_thread_is_a_session_of_its_sender_alone(stored, office):
    async with office.running():
        first = await office.ask(office.mail("The word is plum."))
        await office.ask(office.mail("Which word?", under=first.message))
        assert "plum" in office.prompt()
        await office.ask(office.mail("Which word?", "bob@example.com", under=first.message))
        assert "plum" not in office.prompt()
        await office.ask(office.mail("Which word?"))
        assert "plum" not in office.prompt()


async def test_strangers_forgers_and_robots_get_no_mail(office):
    async with office.running():
        office.deliver(office.mail("Hello", "eve@example.net"))
        office.deliver(office.mail("Forged"), dmarc="fail")
        office.deliver(office.mail("Away", Auto_Submitted="auto-replied"))
        office.deliver(b"\xff\xfe no mail at all", dmarc=None)
        await office.ask(office.mail("Hello", "bob@example.com"))
        assert len(await office.rows("email_received")) == 1
    assert [sent.recipients for sent in office.sent] == [["bob@example.com"]]
    assert office.servers.unseen(office.address) == 4


async def test_a_domain_can_be_let_in_as_a_group(office):
    office.configure('memberships.staff = ["Example.NET"]\n[permissions.groups.staff]\nlevel = "user"')
    async with office.running():
        assert (await office.ask(office.mail("Hello", "eve@example.net"))).recipients == ["eve@example.net"]


async def test_a_first_start_answers_no_old_mail(office):
    office.deliver(office.mail("Old"))
    async with office.running():
        await office.ask(office.mail("New"))
    assert len(office.sent) == 1
    assert "New" in office.prompt()


async def test_mail_that_a_person_opened_while_the_daemon_was_down_is_answered(office):
    async with office.running():
        pass
    office.deliver(office.mail("Opened"))
    with office.servers.imap(office.address) as client:
        client.select()
        client.store("1", "+FLAGS", "\\Seen")
    async with office.running():
        await office.wait_for(1)
    assert "Opened" in office.prompt()


async def test_after_renumbering_only_new_mail_is_answered(office):
    with office.servers.imap(office.address) as client:
        verdict = b"Authentication-Results: mx.example.org; dmarc=pass header.from=example.com\r\n"
        client.append("INBOX", None, time.time() - 60, verdict + office.mail("Old").as_bytes())
    async with office.running():
        await office.ask(office.mail("Answered"))
        [before] = await office.rows("email_positions")
    office.deliver(office.mail("Waiting"))
    office.servers.change_uidvalidity(office.address)
    async with office.running():
        await office.wait_for(2)
        await office.ask(office.mail("Later"))
        [after] = await office.rows("email_positions")
    assert before[1] != after[1]
    assert [request.messages[-1].text.split()[-1] for request in office.bot.model.requests] == [
        "Answered",
        "Waiting",
        "Later",
    ]


async def test_a_mail_is_marked_only_once_it_is_stored(office, monkeypatch):
    take, unseen = Intake.take, []

    async def fail_once(self, events):
        unseen.append(office.servers.unseen(office.address))
        if len(unseen) == 1:
            raise StoreError("away")
        await take(self, events)

    async def is_marked():
        return office.servers.unseen(office.address) == 0

    monkeypatch.setattr(Intake, "take", fail_once)
    async with office.running():
        await office.ask(office.mail("Hello"))
        await office.until(is_marked)
    assert unseen == [1, 1]


async def test_oversized_and_malformed_mail_is_refused_and_blocks_nothing(office):
    office.configure("max_mail_bytes = 50000\npoll_seconds = 0.05")
    async with office.running():
        assert "cannot read that oversized mail" in (await office.ask(office.mail("word\n" * 20000))).text
        assert "cannot read" in (await office.ask(office.mail("<div>" * 3000 + "deep", subtype="html"))).text
        await office.ask(office.mail("Small"))
    assert "Small" in office.prompt()


@pytest.mark.parametrize("parser", ["headers.Headers.refusal", "contents.read"])
async def test_a_mail_that_cannot_be_parsed_stays_out_of_the_log(office, monkeypatch, caplog, parser):
    def fail(*_):
        raise UnicodeDecodeError("ascii", b"My diagnosis", 0, 1, "cannot read 'My diagnosis'")

    async def logged():
        return "malformed" in caplog.text

    monkeypatch.setattr(f"sixgate.channels.email.{parser}", fail)
    caplog.set_level(logging.INFO, "sixgate")
    async with office.running():
        office.deliver(office.mail("My diagnosis", Subject="My diagnosis"))
        await office.until(logged)
    assert "UnicodeDecodeError" in caplog.text
    assert "diagnosis" not in caplog.text


async def test_an_attachment_is_read(office):
    mail = office.mail("Look")
    mail.add_attachment("The word is plum.", filename="note.txt")
    async with office.running():
        await office.ask(mail)
    assert "plum" in office.prompt()


async def test_yes_on_a_first_line_approves(office):
    paid = []

    async def pay() -> str:
        """Pay the bill."""
        paid.append(True)
        return "Paid"

    office.bot.offer(tools=[tool(pay, side_effects=True)])
    office.bot.config += '\n[permissions.levels.user]\ntools = ["*"]'
    office.bot.model.will(calls(("pay", {})), "Done.")
    async with office.running():
        question = await office.ask(office.mail("Pay the bill.", Subject="Fwd: Bill"))
        assert not paid
        await office.ask(office.mail("Yes!\n\nThanks, Ann", under=question.message))

        async def is_paid():
            return paid

        await office.until(is_paid)


async def test_a_reply_with_files_is_one_mail_with_the_same_id_at_each_attempt(office):
    files = (File("a.txt", "text/plain", b"a"), File("b\r\nBcc: eve@example.net", "x\r\ny", b"b"))
    async with office.running():
        ids = [await send(office, files=files), await send(office, files=files), await send(office, id="2")]
    assert ids[0] == ids[1] != ids[2]
    assert [sent.message["Message-ID"] for sent in office.sent] == ids
    assert [part.get_payload(decode=True) for part in office.sent[0].message.iter_attachments()] == [b"a", b"b"]
    assert b"\nBcc" not in office.sent[0].raw


@pytest.mark.parametrize(
    "subject", ["=?utf-8?q?a=0D=0ABcc:_eve@example.net?=", "=?utf-8?q?=3D=3Futf-8=3Fq=3F=3D0ABcc:x=3F=3D?="]
)
async def test_a_subject_cannot_add_a_header(office, subject):
    async with office.running():
        sent = await office.ask(office.mail("Hello", Subject=subject))
    assert "Bcc" not in sent.message
    assert "\n" not in sent.message["Subject"]


@pytest.mark.parametrize("at", ["RCPT", "DATA"])
@pytest.mark.parametrize(("answer", "permanent"), [("451 Later", False), ("550 Never", True)])
async def test_only_a_5xx_answer_is_final(office, at, answer, permanent):
    async with office.running():
        office.servers.refuse(answer, at=at)
        with pytest.raises(DeliveryError, match=answer) as raised:
            await send(office)
    assert (raised.value.permanent, raised.value.maybe_sent) == (permanent, False)


async def test_files_that_are_too_large_are_left_out_with_a_remark(office):
    async with office.running():
        office.servers.refuse("552 Too large")
        await send(office, files=(File("a.txt", "text/plain", b"a"),))
    assert office.sent[0].text == "The files were too large to send by mail.\n\nHello\n"


async def test_mails_to_one_address_are_capped(office):
    office.configure("mails_per_day = 2")
    async with office.running():
        await send(office, id="1")
        await send(office, id="2")
        with pytest.raises(DeliveryError, match="mails_per_day") as raised:
            await send(office, id="3")
        await send(office, id="4", session=SessionKey("email", "bob@example.com"))
    assert raised.value.permanent
    assert ["last mail" in sent.text for sent in office.sent] == [False, True, False]


async def test_mail_past_the_cap_reaches_no_model_and_gets_one_notice(office):
    office.configure("poll_seconds = 0.05\nmails_per_day = 2")
    office.bot.model.delay = 0.3  # so that all four turns are running before any reply is counted
    for_operator = partial(office.rows, "set_aside")
    async with office.running():
        for number in range(4):
            office.deliver(office.mail(f"Question {number}"))
        await office.wait_for(3)
        await office.until(for_operator)
    assert len(office.bot.model.requests) == 2
    assert sorted("write again tomorrow" in sent.text for sent in office.sent) == [False, False, True]


@pytest.mark.parametrize("security", ["tls", "starttls"])
async def test_tls_works_with_a_trusted_certificate_only(office_with, security, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    with MailServers(security) as servers:
        office = office_with(servers)
        office.configure(f'ca_file = "{servers.ca_file}"\npoll_seconds = 0.05')
        async with office.running():
            assert await office.ask(office.mail("Hello"))
        office.configure(f'ca_file = "{tmp_path / "other.pem"}"')
        channel = office.bot.build().host.channels["email"]
        with pytest.raises(PlatformError, match="CERTIFICATE_VERIFY_FAILED"):
            await channel.connect()
        with pytest.raises(PlatformError, match="CERTIFICATE_VERIFY_FAILED"):
            await trio.to_thread.run_sync(smtp.check, channel._settings)


async def test_a_server_without_starttls_is_not_sent_the_password(office):
    office.configure(f'ca_file = "{office.servers.ca_file}"')
    settings = office.bot.build().host.channels["email"]._settings
    with pytest.raises(PlatformError, match="TLS"):
        async with connected(settings):
            pass
    with pytest.raises(PlatformError, match="STARTTLS"):
        smtp.check(settings)


def test_only_loopback_goes_without_tls(office):
    settings = office.bot.build().host.channels["email"]._settings
    remote = structs.replace(settings, imap="mail.example.org", smtp="smtp://mail.example.org")
    assert remote.server("imap") == Server("mail.example.org", 993, "tls")
    assert remote.server("smtp") == Server("mail.example.org", 587, "starttls")


async def test_a_wrong_password_stops_the_channel_with_advice(office):
    office.configure(password="wrong-password")
    with pytest.raises(FatalError, match="correct `username` and `password`"):
        await office.bot.build().host.channels["email"].connect()


async def test_doctor_names_the_server_that_checks_the_mail(office):
    channel = office.bot.build().host.channels["email"]
    office.deliver(b"Authentication-Results: other.example.org; dmarc=pass\n\nHello", dmarc=None)
    [problem] = await channel.diagnose()
    assert "other.example.org" in problem
    office.deliver(office.mail("Hello"))
    assert await channel.diagnose() == []


async def test_a_server_without_idle_is_polled_also_after_it_restarts(office_with):
    with MailServers(dovecot_config="imap_capability = IMAP4rev1") as servers:
        office = office_with(servers)
        office.configure("poll_seconds = 0.05")
        async with office.running():
            await office.ask(office.mail("One"))
            await trio.to_thread.run_sync(servers.restart)
            assert await office.ask(office.mail("Two"))


async def test_a_mail_that_cannot_be_fetched_gets_a_notice_and_holds_up_no_other(office, monkeypatch):
    body = Imap.body

    async def fail_on_the_first(self, uid, max_bytes):
        if uid == 1:
            raise PlatformError("corrupt")
        return await body(self, uid, max_bytes)

    monkeypatch.setattr(Imap, "body", fail_on_the_first)
    monkeypatch.setattr(receiving, "_MOST_FETCHES", 1)
    async with office.running():
        office.deliver(office.mail("Corrupt"))
        notice = await office.wait_for(1)
        await office.ask(office.mail("Sound"))
    assert "I cannot read that mail" in str(notice)
    assert "Sound" in office.prompt()


async def test_the_owners_hear_of_a_mail_whose_sender_cannot_be_fetched(office, monkeypatch):
    async def fail(self, uid):
        raise PlatformError("corrupt")

    monkeypatch.setattr(Imap, "summary", fail)
    monkeypatch.setattr(receiving, "_MOST_FETCHES", 0)
    office.bot.config = f"permissions.owners = ['email:boss@example.com']\n{office.bot.config}"
    async with office.running():
        alert = await office.ask(office.mail("Corrupt"))
    assert "boss@example.com" in str(alert)
    assert "would not hand over a mail" in str(alert)
