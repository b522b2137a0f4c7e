# Every key of version 1. The metadata rules' examples are queries on these tables.
version: 1
dialect: postgres
rules: {pack: standard, strict: false, severities: {}}

universes:
  residents: Everyone who lives there.
  adults: {description: Residents aged 16 and over., subset_of: residents, excludes: [people in prison]}
  young: {subset_of: adults, includes: [ages 16 to 24]}
  workers: Everyone who works there.

code_lists:
  settings: [urban, rural]

reference_systems:
  wards:
    versions: [2000, 2010, 2020]
    crosswalks:
      - {from_version: 2010, to_version: 2020, table: ward_moves, from_column: old, to_column: new, weight: share, method: pop_weighted}

data_products:
  areas:
    table: areas
    grain: [code, year, sex]
    time: year
    levels:
      column: level
      order: [town, region, country]
      area: code
      forbidden_rollups: [[town, country]]
      keys: {region: [region, year, sex]}
    variables:
      code: {role: dimension}
      year: {role: dimension, type: integer}
      sex: {role: dimension}
      level: {role: dimension}
      region: {role: dimension}
      births: {role: measure, type: integer, unit: persons}
      people: {role: measure, type: integer, unit: persons, additive_over_time: false}
      birth_rate: {role: indicator, numerator: births, denominator: people, scale: 1000, decimals: 1, policy: recompute}
      rank: {role: indicator, policy: allow_list, allowed_aggregations: [MIN, MAX]}
      visitors: {role: measure, additive_over_levels: false, levels: [region, country]}
      median_age: {role: measure, rollup: forbid, description: In years.}

  reports:
    table: reports
    grain: [clinic, period]
    time: period
    time_grains: [month, quarter, year]
    references: {clinic: clinics.id}
    variables:
      clinic: {role: dimension}
      period: {role: dimension, type: date}
      cases: {role: measure}
      budget: {role: measure, time_grains: [year]}

  clinics:
    table: clinics
    grain: [id]
    time_series: [{name: staff, columns: {staff_2023: 2023, staff_2024: 2024}}]
    variables:
      id: {role: dimension, concept: clinic, domain: {min: 1, max: 999}}
      setting: {role: dimension, domain: {code_list: settings}}
      opened: {role: dimension, type: date}
      beds: {role: measure}
      staff_2023: {role: measure}
      staff_2024: {role: measure}

  patients:
    table: patients
    grain: [id]
    variables:
      id: {role: dimension, concept: patient}
      sex: {role: dimension, domain: {values: [F, M]}}
      home: {role: dimension, domain: {values: [urban, rural, remote]}}
      work: {role: dimension, domain: {values: [URBAN, RURAL]}}
      school: {role: dimension, domain: {values: [rural, urban]}}
      born_in: {role: dimension}
      last_clinic: {role: dimension, domain: {values: ["001", "002"]}}
      next_clinic: {role: dimension, domain: {min: 500}}
      weight: {role: dimension, domain: {min: 1000}}

  visits:
    table: visits
    grain: [id]
    time: visited
    require_time_filter: true
    variables:
      id: {role: dimension}
      visited: {role: dimension, type: date}
      minutes: {role: measure}

  labour:
    table: labour
    grain: [ward]
    universe: adults
    methodology: {id: survey, version: 2}
    variables:
      ward: {role: dimension}
      surveyed: {role: measure}
      surveyed_young: {role: measure, universe: young}
      surveyed_old: {role: measure, methodology: {id: survey, version: 1}}
      claims: {role: measure, methodology: {id: register}}

  census_2000:
    table: census_2000
    grain: [ward]
    universe: residents
    reference_system: {system: wards, version: 2000, column: ward}
    freshness: {released: 2001-06-30, block_after_days: 7300}
    variables: &census
      ward: {role: dimension}
      region: {role: dimension}
      people: {role: measure}

  census_2010:
    table: census_2010
    grain: [ward]
    universe: residents
    reference_system: {system: wards, version: 2010, column: ward}
    freshness: {released: 2011-06-30}
    variables: *census

  census_2020:
    table: census_2020
    grain: [ward]
    universe: residents
    reference_system: {system: wards, version: 2020, column: ward}
    freshness: {released: 2021-06-30, warn_after_days: 36500}
    variables: *census

  commuters:
    table: commuters
    grain: [ward]
    universe: workers
    variables: *census

  diagnoses:
    table: diagnoses
    grain: [ward]
    suppression: {threshold: 5, count: cases}
    variables:
      ward: {role: dimension}
      cases: {role: measure}

  days:
    table: days
    grain: [day]
    variables:
      day: {role: dimension, type: date}

  accounts:
    table: accounts
    grain: [account, day]
    time: day
    entities: {account: account}
    dimensions:
      month: {sql: day, period: month, description: The month of the balance.}
    variables:
      account: {role: dimension}
      day: {role: dimension, type: date}
      balance: {role: measure, additive_over_time: false}
      paid_in: {role: measure}

calendar: days.day

metrics:
  deposits: {product: accounts, aggregation: sum, sql: paid_in, filter: paid_in > 0, default: 0, every_period: true}
  large_deposit: {product: accounts, aggregation: percentile, percentile: 0.9, sql: paid_in, time: day}
  closing: {product: accounts, aggregation: sum, sql: balance, non_additive: {over: day, keep: last, per: [account]}}
  this_year: {product: accounts, aggregation: sum, sql: paid_in, cumulative: {window: start of year, period_value: last}}
  change:
    description: The change in deposits since the month before.
    formula: deposits - earlier
    inputs:
      earlier: {metric: deposits, offset: 1 month, filter: account IS NOT NULL}
