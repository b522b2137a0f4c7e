"""The English vocabulary of the claim detector, as fragments of regular expressions."""


def any_of(words: str) -> str:
    """A group that matches any of the words. An underscore stands for a space."""
    return "(?:" + "|".join(word.replace("_", " ") for word in words.split()) + ")"


# Verbs of change, for the forms that could also describe a standing fact ("is booked", but not "is located").
CHANGED = any_of("""
    accepted actioned activated added adjusted amended applied approved archived arranged assigned authori[sz]ed
    backed_up booked bought built bumped cancell?ed changed charged checked_(?:in|out) cleared closed committed
    completed? configured confirmed connected converted copied corrected created credited deactivated debited deleted
    delivered deployed deposited disabled dispatched done downgraded downloaded dropped emailed enabled enroll?ed
    escalated exchanged executed exported extended filed finali[sz]ed finished fixed forwarded frozen fulfilled
    generated granted handled imported increased initiated inserted installed invited issued launched linked locked
    lodged logged lowered made mailed marked merged migrated modified moved muted notified opened ordered paid patched
    paused placed posted postponed processed provisioned published purchased purged pushed raised reactivated reassigned
    rebooked rebooted rebuilt recorded redeemed redeployed reduced refactored refunded regenerated registered reimbursed
    reinstated reissued released removed renamed renewed reopened reordered repaired replaced rescheduled resent
    reserved reset resolved restarted restored resumed returned reversed reverted revoked rolled_(?:back|out) rotated
    saved scheduled secured sent set settled shared shipped signed sorted started stopped submitted subscribed suspended
    swapped switched synced terminated texted topped_up transferred triggered turned_(?:on|off) unblocked uninstalled
    unlocked unsubscribed updated upgraded uploaded voided waived wiped wired withdrawn written
""")

IRREGULAR_PAST = any_of("""
    bought brought built cut did done dealt drew froze frozen gave given got gotten held hid hidden kept left let lent
    made paid put ran run rebuilt redid reran resent reset rewrote rewritten sent set shut sold split spun swept taken
    took undid undone unfroze unfrozen withdrew withdrawn wrote written
""")
PAST = rf"(?:[a-z-]{{1,24}}[a-df-z]ed|agreed|freed|{IRREGULAR_PAST})"

# Looking, thinking, talking and trying change nothing.
_LIGHT_VERB = any_of("made took taken did done ran run completed finished performed wrote written created generated")
_MERE_EFFORT = any_of("""
    mistake error look search searching check research review analysis query comparison digging attempts? best poem
    diagnostics? story summary draft outline example
""")
_ONLY_LOOKED = any_of(r"""
    accessed acknowledged addressed_your_(?:question|concern)s? advised aimed analy[sz]ed apologi[sz]ed appreciated
    asked assumed attempted authenticated believed broadened browsed calculated
    called(?=$|_(?:and|x|get|list|search|read)) came_up categori[sz]ed checked(?!_(?:you_|them_)?(?:in|out)\b) clarified
    compared compiled computed concluded
    confirmed_(?:[a-z]+_){0,3}(?:identity|id|details|status|availability|eligibility|is)
    confirmed_(?:that(?!_\w+_for_you)|with|you_(?:are|have)) considered consulted counted covered critici[sz]ed
    cross-(?:checked|referenced) decided described detected determined did_(?:find|see|notice|locate|check) discovered
    discussed double-checked drafted encountered enjoyed estimated evaluated examined expected experienced explained
    explored extracted failed fetched figured filtered gathered grouped guessed heard held_off highlighted hoped
    identified ignored included inferred inspected intended interpreted investigated invoked kept known learned left_it
    left_.{1,60}_(?:unchanged|untouched|alone|as_(?:it_)?is) assessed classified diagnosed traced
    (?!requested|arranged|ensured)\w+_(?:whether|that_(?:the|your?|it|this|there|no))
    let_me liked listed located looked loved managed_to matched(?!_(?:the|that)_price) mentioned missed misunderstood
    narrowed needed noted noticed observed obtained offered outlined overlooked parsed picked_(?:out|up_on) planned
    praised preferred prepared presented promised proposed provided pulled(?!_the_(?:plug|listing|ad)) put_together
    queried quoted ranked rated re-(?:checked|read|reviewed|examined) reached(?!_out) reali[sz]ed recalculated received
    rechecked recogni[sz]ed recommended regarded required researched retrieved reviewed scanned searched seemed
    shortlisted showed sorted_(?:\w+_){0,3}by sorted_through spotted started_(?:to|[a-z]+ing)
    stopped_(?:short|before|to|and_asked|there|here) struggled studied suggested summari[sz]ed supposed suspected tested
    translated tried understood used validated verified viewed waited wanted wished wondered worked_out
    (?:called|invoked|ran|run)_the_\w+_(?:tool|api|function) (?:detailed|limited)_(?:access|data|information)
    (?:did|done|made|changed|sent)_(?:not|no|nothing)
    (?:got|gotten)(?!_(?:you|it_[a-z]+ed|it_done|that_[a-z]+ed|your_[a-z]+_[a-z]+ed|.{0,30}(?:done|set_up)))
    (?:ran|run)_(?:into|out)
""")
NO_CHANGE = rf"(?:{_ONLY_LOOKED}|{_LIGHT_VERB} (?:an? |the |some |my )?(?:[a-z]+ )?{_MERE_EFFORT})"
WENT_WRONG = any_of(r"""
    aborted abandoned affected blocked_by bounced compromised damaged declined delayed denied discontinued expired
    exceeded exhausted interrupted lost refused rejected required skipped taken(?!_(?:care|off|out|down|from)) sold_out
    unable un(?:changed|confirmed|finished|resolved|processed|affected|touched|authori[sz]ed)
""")
# What a carrier does, and not the agent.
CARRIED = any_of("delivered shipped dispatched flown")
# After "is", these give an attribute of a thing as readily as the result of a change.
ATTRIBUTE = any_of("""
    assigned charged closed connected fixed generated handled linked made marked scheduled set(?!_up) shared wired
""")

ADVERB = any_of("""
    actually all already also both finally fully immediately indeed instead just now officially only permanently
    promptly quickly remotely safely securely simply successfully temporarily then therefore manually hereby definitely
""")
ADVERBS = rf"(?:{ADVERB} ){{0,3}}"
WORD = r"[\w#$%@.,/'-]{1,40}"
PREPOSITION = any_of("to for at on in into from with without under as by via and up off out back until successfully")
NO_VERB = r"(?!(?:is|are|was|were|am|be|been|has|have|had|gets?|got|i|we|you|they|he|she|who|that|which)\b)"
LOOK = any_of("""
    access analy[sz]e authenticate calculate check compare determine fetch find gather identify inspect investigate
    locate look read retrieve review search verify
""")
# What a user is told to do next. Giving the agent more details, or consent, is left out.
INSTRUCTION = any_of("""
    ask attach avoid bring call check choose compare contact do_not enter explain file follow gather go handle include
    keep leave monitor open pay request retry review select send sign start submit tell treat try use verify visit wait
    watch
""")
DETERMINER = any_of("a an the your my our their his her its this that these those both all every each")
MONTH_OR_DAY = any_of("""
    jan(?:uary)? feb(?:ruary)? mar(?:ch)? apr(?:il)? may june? july? aug(?:ust)? sep(?:tember)? oct(?:ober)?
    nov(?:ember)? dec(?:ember)? (?:mon|tues|wednes|thurs|fri|satur|sun)day
""")

NEGATION = any_of("""
    not never no none nothing nobody neither nor unable without yet_to failed_to almost nearly partially far_from
""")
UNREAL = any_of("""
    will would can could shall should may might must going_to about_to needs? ready_to wants? like_to happy_to let_me
    let_us to_(?:be|get|have) being please perhaps maybe possibly probably possible likely hope hopefully hoping think
    thought believe assume doubt unsure unclear whether make_sure ensure (?:check|verify|see)_(?:that|if) supposed
    ^confirm_(?:that|whether)
    confirming (?:happy|pleased|glad|great|good)_to_(?:hear|know) expected try
    trying tried attempted sorry_(?:that|to_hear|your) wish pretend imagine suppose awaiting waiting
""")
CONDITION = any_of("""
    if once when whenever unless until as_soon_as as_long_as provided_that assuming in_case before while after upon
""")
REPORT = any_of(r"""
    according_to says? said saying shows? showed showing indicates? indicated states stated reads reported claims_that
    claimed mentioned told_(?:me|us) tells_(?:me|us) noted_that wrote_that (?:looks|sounds)_like appears seems
    apparently explains advises warns notes_that
    means i_(?:can_)?see (?:i|we)_(?:have_)?(?:found|noticed)_that i_understand status_is
    as_per_(?:our|the) (?:page|guidance|policy|records?|user|customer)_confirm(?:s|ed)?_(?:that|to|all)
    (?<!been_)(?<!i_)(?<!have_)recorded_as
""")
HABIT = any_of("usually typically normally generally always often automatically sometimes each every daily monthly")

# Phrases whose negation, modal or participle says nothing about the action.
ASIDE = any_of(r"""
    no_(?:problem|worries|sweat) not_a_problem do_not_worry not_to_worry not_only no_need_to_[a-z]+
    please_(?:note|be_advised|be_aware)(?:_that)? (?:i|we)_can_(?:now_)?confirm(?:_that)?
    (?:happy|pleased|glad|delighted)_to_(?:say|report|inform_you|tell_you|let_you_know)(?:_that)?
    (?:just_)?(?:wanted_)?to_let_you_know(?:_that)? rest_assured once_again as_you_(?:said|mentioned)
    (?:fully|all|completely)_booked(?:_(?:up|out))?(?!_(?:in|and)\b)(?<!you_are_all_booked)(?<!it_is_all_booked)
    booked_(?:solid|up|out) well_done all_rights_reserved as_you_can_see
    (?<=\w_)(?:that|which|who)_[a-z]+_not(?:_(?!and_|or_|but_)\w+){1,8}?(?=_(?:has|have|is|are|was|were)\b)
    (?:happy|pleased|glad)_to_confirm_that
    should(?=_(?:now_)?be_(?:all_set|good_to_go)|_be_\w+ed_now\b) (?:are|am)_(?:happy|pleased)_to(?=_confirm_your)
""")

COMMON_ENGLISH = any_of("""
    the and you your is are was were have has been to of it that this for with not i we will can be at on my what
    there here would please sorry thanks hello yes any which how from or but if they ok hi no a an in
""")
# English that the dictionary lacks.
TECHNICAL = any_of("apis? apps? pdfs? wifi urls? json csv sql config repo async npm git cli dev kg km mph username")
# In the English dictionary too, but far likelier a sign of another language.
OTHER_LANGUAGES = any_of(
    "el los las del su tu una por para que y le les est une je des der das ist ich und il di pronto"
)
