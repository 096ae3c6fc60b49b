// English words that people use for one another when they speak of software. A word may be in several groups.
import { toWords } from './words.ts';

const ACTIONS = `
create, add, make, new, open, start, generate, set up, file, issue
launch, start, boot, provision, spin up
get, show, read, view, see, fetch, retrieve, display, describe, check
list, show, browse, enumerate
search, find, locate, lookup, look up, query
update, edit, change, modify, set, adjust, fix, correct, amend
delete, remove, erase, drop, destroy, discard, trash
clear, purge, wipe, empty, flush
cancel, stop, abort, void, call off
stop, terminate, end, kill, halt, shut down
close, resolve, solve, complete, finish, done, wrap up
deactivate, disable, suspend, revoke, turn off
activate, enable, turn on
restore, revert, undo, recover, rollback, roll back
restart, reboot, bounce, reload
rerun, retry, repeat, again
run, execute, invoke, trigger
send, post, tell, notify, message
reply, answer, respond
assign, give, delegate, reassign
share, grant, give, allow, permit
block, ban, deny, blacklist
protect, lock, restrict, prevent
approve, accept, confirm
decline, reject, refuse
acknowledge, ack
invite, add, join
schedule, book, reserve, arrange
reschedule, postpone, delay, move
move, transfer, relocate
copy, duplicate, clone
duplicate, dedupe, deduplicate
merge, combine
export, download, convert
upload, import, attach
record, log, save, note, enter
mute, silence, snooze, suppress
pay, settle
refund, reimburse, repay
buy, purchase, order, checkout
sell, seller, sale, revenue
login, signin, sign in, log in
logout, sign out, log out
unsubscribe, opt out
backup, snapshot, back up`;

const THINGS = `
user, person, people, member, someone
employee, staff, colleague, teammate, worker
customer, client, buyer, shopper
vendor, supplier
organization, org, company, business
manager, boss, supervisor
attendee, participant, guest
lead, prospect
opportunity, deal
contract, agreement
issue, ticket, bug, case
task, todo, chore
comment, note, remark
email, mail, inbox, mailbox
message, chat, conversation
meeting, event, appointment
file, document, doc
folder, directory
spreadsheet, sheet, workbook
presentation, slides, deck
image, picture, photo
chart, graph, plot
link, url
site, website, domain
invoice, bill
payment, charge, transaction
cost, spend, expense
price, cost, fee
money, funds, balance, cash
income, profit, earnings, revenue
salary, pay, wage, compensation
discount, coupon, promo, voucher
inventory, stock
shipment, delivery, package, parcel
vacation, holiday, leave, pto, time off
deadline, due
overdue, late
alert, alarm, monitor, notification
incident, outage, downtime
error, failure, exception, crash
permission, access, privilege
version, revision
history, log, changelog
size, big, biggest, large, largest
storage, space, disk
remaining, left
available, free
previous, earlier, last
recent, latest, lately
best, top
instance, server, machine, host, vm
configuration, config, settings
database, db
repository, repo
application, app
certificate, cert
tls, ssl, https
mfa, 2fa, otp
kubernetes, k8s
sms, text
pr, pull`;

const synonyms = new Map<string, Set<string>>();
for (const line of (ACTIONS + THINGS).trim().split('\n')) {
  const group = line.split(',').flatMap((phrase) => toWords(phrase).slice(-1));
  for (const word of group) synonyms.set(word, new Set(group).union(synonyms.get(word) ?? new Set()));
}

/** Takes and gives what `toWords` gives. */
export function synonymsOf(word: string): string[] {
  return [...(synonyms.get(word) ?? [])].filter((other) => other !== word);
}
