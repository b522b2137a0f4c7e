select m.member_id, v.day from {{ ref('members') }} m join {{ source('raw', 'visits') }} v on v.member_id = m.member_id
