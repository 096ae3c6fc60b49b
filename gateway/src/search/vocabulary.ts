// The English in which people ask for what software does. A phrase is one word, or a word and a particle (`time off`).

/** Each line holds words that people use for one another. A word may be on several lines. */
export const SYNONYMS = `
create, add, make, new, open, start, generate, set up, build, prepare
start, begin, initiate, kick off
launch, start, boot, provision, spin up
get, show, read, view, see, fetch, retrieve, display, describe, check
list, show, browse, enumerate
search, find, locate, lookup, look up, query
update, edit, change, modify, set, adjust, fix, correct, amend, alter
replace, overwrite, swap, rotate
delete, remove, erase, drop, destroy, discard, trash
clear, purge, wipe, empty, flush, blank
cancel, stop, abort, void, call off, withdraw, retract
stop, terminate, end, kill, halt, shut down
close, resolve, solve, complete, finish, done, wrap up
deactivate, disable, suspend, revoke, turn off, invalidate
activate, enable, turn on
restore, revert, undo, recover, rollback, roll back, undelete
restart, reboot, bounce, reload
rerun, retry, repeat, again
run, execute, invoke, trigger, kick off
deploy, release, publish, rollout, roll out
send, post, tell, notify, message
reply, answer, respond, response
assign, delegate, reassign, allocate, hand over
share, grant, give, allow, permit, authorize
block, ban, deny, blacklist, blocklist
protect, lock, restrict, prevent
limit, throttle, cap, quota
approve, accept, confirm, sign off
decline, reject, refuse
acknowledge, ack
invite, add, join
register, enroll, subscribe, signup, sign up
watch, follow, subscribe
schedule, book, reserve, arrange, plan
reschedule, postpone, delay, move
move, transfer, relocate
copy, duplicate, clone
duplicate, dedupe, deduplicate
merge, combine, consolidate
link, connect, relate, associate
compare, diff, difference
export, download, convert
upload, import, attach, load
record, log, save, note, enter
mute, silence, snooze, suppress, pause
remind, nudge, chase, follow up
increase, raise, bump
decrease, reduce, lower
scale, resize
sort, rank, order
summarize, summary, overview, digest
count, total, sum, aggregate
verify, validate, test, check
expire, lapse, expiry
dispute, contest, chargeback
pay, settle
refund, reimburse, repay
buy, purchase, order, checkout
sell, seller, sale, revenue
ship, dispatch, fulfill, deliver
login, signin, sign in, log in
logout, sign out, log out
unsubscribe, opt out
backup, snapshot, back up
user, person, people, member, someone
employee, staff, colleague, teammate, coworker, worker
customer, client, buyer, shopper
vendor, supplier
organization, org, company, business
group, team, department
manager, boss, supervisor
admin, administrator, superuser
attendee, participant, guest
applicant, candidate
job, position, vacancy
lead, prospect
opportunity, deal
contract, agreement
sign, signature, signer
issue, ticket, bug, case
task, todo, chore
sprint, iteration
goal, objective, okr, target
postmortem, retrospective, retro
comment, note, remark, feedback
label, tag, category
email, mail, inbox, mailbox
message, chat, conversation
thread, conversation, chain
campaign, newsletter
poll, survey, vote
meeting, event, appointment
webinar, seminar
file, document, doc
page, article
folder, directory
spreadsheet, sheet, workbook, worksheet
row, line, record, entry
column, field
presentation, slides, deck
image, picture, photo, screenshot
chart, graph, plot
analytics, statistics, stats, metrics
link, url
site, website, domain
name, title
product, item, sku, merchandise
store, shop
invoice, bill
estimate, quote
payment, charge, transaction
subscription, membership, plan
cost, spend, expense
price, cost, fee
tax, vat, gst
debt, liability
money, funds, balance, cash
income, profit, earnings, revenue
salary, pay, wage, compensation
payslip, paycheck, paystub, payroll
discount, coupon, promo, voucher
inventory, stock
shipment, delivery, package, parcel
vacation, holiday, leave, pto, time off, day off
deadline, due
overdue, late
alert, alarm, monitor, notification
incident, outage, downtime
error, failure, fail, exception, crash
status, state, progress, health
permission, access, privilege
password, passcode, secret, credential
token, key, credential
session, connection
version, revision
history, log, changelog
size, big, biggest, large, largest
storage, space, disk
remaining, left
available, free
previous, earlier, older, past, last
recent, latest, lately
upcoming, future, next
best, top
instance, server, machine, host, vm, node
container, pod, docker
function, lambda
vulnerability, cve
configuration, config, settings
database, db
repository, repo, codebase
application, app
certificate, cert
tls, ssl, https
mfa, 2fa, otp, authenticator
kubernetes, k8s
sms, text
pr, pull`;

/** A word on the left, in a query, points to each word on the right, in a tool. It does not point back. */
export const HINTS = `
wiki, runbook, handbook, documentation, docs, knowledge, intranet > confluence, notion, wiki, page, article
crm, salesperson, rep, prospect, deal > salesforce, hubspot, pipedrive, crm
support, helpdesk, complaint > zendesk, freshdesk, intercom, servicenow, ticket
ticket, bug, story, epic > jira, linear
chat, dm > slack, discord, message, channel
mail, email, inbox > gmail, outlook
meeting, appointment, agenda, standup, sync > calendar, event
call, video, conference > zoom, webex, meeting
doc, document, deck, slides, photo, pdf > drive, dropbox, onedrive, file
excel, spreadsheet, formula > sheet, cell
hr, hire, staff, recruit > bamboohr, workday, employee
sso, identity, login, idp > okta, auth0, entra, user
accounting, bookkeeping, finance > quickbooks, xero, netsuite, ledger
billing, card, payer > stripe, paypal, payment, customer
shop, shopper, ecommerce, storefront > shopify, woocommerce
newsletter, marketing, mailing > mailchimp, klaviyo, audience, subscriber
contract, agreement, nda, signature, esign > docusign, envelope
pager, oncall, outage > pagerduty, opsgenie, incident
monitoring, observability, apm > datadog, grafana, prometheus, sentry
repo, git, code, pr > github, gitlab, bitbucket
amazon, cloud > aws, azure, gcp
database, db, sql > postgres, mysql, sqlite, table, query
cluster, helm, workload > kubernetes
website, cdn, subdomain > cloudflare, fastly
domain, subdomain, hostname > dns, zone
ci, build, pipeline > workflow, run
put, place, include, insert, another, leave, give > add
put, write, compose, file, raise, host > create
put, store > upload, save
write, compose > draft, send
give, hand, pass > assign, transfer, owner
rid, scrap, kill, clean, take out, kick out, take off, take down, throw out > delete, remove
scrap, quit > cancel, terminate
retire, close out, shelve > archive
offboard, quit, fire, resign > terminate, deactivate
onboard > add, create, hire
mark > set, status
change > rename, move
grab, pull up > get, download
look > get, search
detail, info, information > get, describe
edited, changed, pushed > history, commit
send back > return
give back, pay back, money back > refund
go back > rollback, revert
turn > convert
push back > reschedule
every, daily, nightly, weekly, monthly, hourly > recurring, schedule, cron
tomorrow, later, tonight > schedule
twice, same > duplicate, merge
many > count
broken > incident, error, fail
fast, faster, slow, quick > speed, latency, performance
cheap, cheaper, expensive > price, cost
earn > salary, income
owe, outstanding > unpaid, due, bill
money > payment, profit, refund
hiring, recruit, resume, cv > job, applicant
urgent, important, severity > priority
bold, italic, font, colour > format
away, absent, ooo > vacation, time off
happy, unhappy, nps > satisfaction, rating
hit, visit, popular > traffic, view
reach > contact, phone
ring, rang, dial > phone, call
dm > direct
po > purchase
rota > schedule, rotation
sent > send
wrote, written > write
paid > pay
bought > buy
sold > sell
made > create
spent > spend
ran > run
said > message`;
