models:
  - name: days
    time_spine: {standard_granularity_column: date_day}
    columns: [{name: date_day, granularity: day}]

semantic_models:
  - name: towns
    model: ref('towns')
    entities: [{name: town, type: primary, expr: id}]
    dimensions: [{name: town_name, type: categorical, expr: name}]
  - name: riders
    model: ref('riders')
    defaults: {agg_time_dimension: joined_on}
    entities: [{name: rider, type: primary, expr: id}, {name: town, type: foreign, expr: town_id}]
    dimensions:
      - {name: plan, type: categorical}
      - {name: joined_on, type: time, type_params: {time_granularity: day}}
    measures: [{name: members, agg: count, expr: id, create_metric: true}]
  - name: rides
    model: ref('rides')
    defaults: {agg_time_dimension: started}
    entities: [{name: ride, type: primary, expr: id}, {name: rider, type: foreign, expr: rider_id}]
    dimensions:
      - {name: started, type: time, expr: started_at, type_params: {time_granularity: day}}
      - {name: length, type: categorical, expr: "case when minutes > 30 then 'long' else 'short' end"}
    measures:
      - {name: trips, agg: sum, expr: 1, create_metric: true}
      - {name: fares, agg: sum, expr: cents / 100, create_metric: true}
      - {name: timed_trips, agg: count, expr: minutes, create_metric: true}
      - {name: active_riders, agg: count_distinct, expr: rider_id, create_metric: true}
      - {name: electric_trips, agg: sum_boolean, expr: is_electric, create_metric: true}
      - {name: mean_minutes, agg: average, expr: minutes, create_metric: true}
      - {name: shortest, agg: min, expr: minutes, create_metric: true}
      - {name: longest, agg: max, expr: minutes, create_metric: true}
      - {name: median_minutes, agg: median, expr: minutes, create_metric: true}
      - {name: p90_minutes, agg: percentile, expr: minutes, agg_params: {percentile: 0.9}, create_metric: true}
      - name: p25_minutes
        agg: percentile
        expr: minutes
        agg_params: {percentile: 0.25, use_discrete_percentile: true}
        create_metric: true
  - name: wallets
    model: ref('wallets')
    primary_entity: wallet
    defaults: {agg_time_dimension: counted_on}
    entities: [{name: rider, type: foreign, expr: rider_id}]
    dimensions: [{name: counted_on, type: time, type_params: {time_granularity: day}}]
    measures:
      - name: closing_balance
        agg: sum
        expr: balance
        non_additive_dimension: {name: counted_on, window_choice: max, window_groupings: [rider]}
        create_metric: true
      - name: opening_balance
        agg: sum
        expr: balance
        non_additive_dimension: {name: counted_on, window_choice: min}
        create_metric: true

metrics:
  - name: long_trips
    label: Long trips
    description: Trips of over half an hour.
    type: simple
    type_params: {measure: trips}
    filter: "{{ Dimension('ride__length') }} like 'lo%'"
  - name: ayr_annual_fares
    label: Annual fares in Ayr
    type: simple
    type_params: {measure: {name: fares, filter: "{{ Dimension('rider__plan') }} = 'annual'"}}
    filter: "{{ Dimension('town__town_name', entity_path=['rider']) }} = 'Ayr' or {{ Entity('rider') }} = 3"
  - name: later_trips
    label: Later trips
    type: simple
    type_params: {measure: trips}
    filter: "{{ TimeDimension('metric_time', 'month') }} >= '2024-02-01'"
  - name: filled_trips
    label: Filled trips
    type: simple
    type_params: {measure: {name: trips, fill_nulls_with: 0, join_to_timespine: true}}
  - name: day_balance
    label: Day balance
    type: simple
    type_params: {measure: opening_balance}
    filter: "{{ Entity('rider') }} = 3"
  - name: long_share
    label: Long share
    type: ratio
    type_params: {numerator: long_trips, denominator: trips}
  - name: annual_share
    label: Annual share
    type: ratio
    type_params: {numerator: {name: trips, filter: "{{ Dimension('rider__plan') }} = 'annual'", alias: annual}, denominator: trips}
    filter: "{{ Dimension('ride__length') }} = 'short'"
  - name: trips_per_member
    label: Trips per member
    type: ratio
    type_params: {numerator: trips, denominator: members}
  - name: short_percent
    label: Short percent
    type: derived
    type_params: {expr: "100 * (1 - coalesce(long_share, 0))", metrics: [long_share, trips]}
  - name: monthly_change
    label: Monthly change
    type: derived
    type_params: {expr: trips - earlier, metrics: [trips, {name: trips, alias: earlier, offset_window: 1 month}]}
  - name: trips_a_week_ago
    label: Trips a week ago
    type: derived
    type_params: {expr: earlier, metrics: [{name: later_trips, alias: earlier, offset_window: 7 days}]}
  - name: share_a_month_ago
    label: Share a month ago
    type: derived
    type_params: {expr: earlier, metrics: [{name: long_share, alias: earlier, offset_window: 1 month}]}
  - name: trips_at_month_start
    label: Trips at the month's start
    type: derived
    type_params: {expr: opening, metrics: [{name: trips, alias: opening, offset_to_grain: month}]}
  - name: fares_so_far
    label: Fares so far
    type: cumulative
    type_params: {measure: fares}
  - name: weekly_riders
    label: Weekly riders
    type: cumulative
    type_params: {measure: active_riders, cumulative_type_params: {window: 7 days, period_agg: average}}
  - name: trips_this_month
    label: Trips this month
    type: cumulative
    type_params: {measure: trips, cumulative_type_params: {grain_to_date: month, period_agg: last}}
  - name: fares_a_month_ago
    label: Fares a month ago
    type: derived
    type_params: {expr: earlier, metrics: [{name: fares_so_far, alias: earlier, offset_window: 1 month}]}
  - name: ride_again
    label: Ride again
    type: conversion
    type_params: {conversion_type_params: {entity: rider, base_measure: members, conversion_measure: trips}}
  - name: ride_again_percent
    label: Ride again percent
    type: derived
    type_params: {expr: 100 * ride_again, metrics: [ride_again]}
  - name: regulars_trips
    label: Regulars' trips
    type: simple
    type_params: {measure: trips}
    filter: "{{ Metric('trips', group_by=['rider']) }} > 3"

saved_queries:
  - name: monthly_trips
    query_params: {metrics: [trips]}
