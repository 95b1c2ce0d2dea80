# Every method of `suite`, the slow ones too, on the first split of each set. It leaves out
# Amazon_employee_access and MIC, on which EBM's pairs take hours.
n-repetitions: 1
objective:
  - binarsity: {task: prediction, budget: 30, n_folds: 5}
dataset:
  - suite:
      max_rows: 15000
      splits: enough
      set: [
        airfoil_self_noise, anneal,
        Another-Dataset-on-used-Fiat-500, bank-marketing, Bank_Customer_Churn,
        blood-transfusion-service-center, churn, coil2000_insurance_policies,
        concrete_compressive_strength, credit-g, credit_card_clients_default,
        customer_satisfaction_in_airline, diabetes, Diabetes130US, diamonds,
        E-CommereShippingData, Fitness_Club, Food_Delivery_Time, GiveMeSomeCredit,
        healthcare_insurance_expenses, heloc, houses,
        HR_Analytics_Job_Change_of_Data_Scientists, in_vehicle_coupon_recommendation,
        Is-this-a-good-customer, jm1, Marketing_Campaign, maternal_health_risk,
        online_shoppers_intention, physiochemical_protein, polish_companies_bankruptcy,
        qsar-biodeg, QSAR_fish_toxicity, seismic-bumps, splice,
        students_dropout_and_academic_success, website_phishing, wine_quality,
      ]
solver:
  - binarsity: {interactions: [0, 20], smooth: [false, true]}
  - binarsity: {interactions: auto, smooth: true}
  - lasso
  - group-lasso
  - svm
  - gam
  - random-forest
  - gradient-boosting
  - bagged-lightgbm
  - constant
  # Extras, which are skipped unless they are installed.
  - catboost
  - t-boost
  # In 30 s, EBM would have to give up its rounds. With a number of bags, it has no limit on time.
  - ebm: {interactions: [default, 0], bags: 2}
